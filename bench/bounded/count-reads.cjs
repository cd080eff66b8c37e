// Loaded into a server, it appends a byte to the file that COUNT_READS names for each Avro file that is opened.
const fs = require('node:fs');

const { open } = fs.promises;
fs.promises.open = (path, ...rest) => {
  if (String(path).endsWith('.avro')) fs.appendFileSync(process.env.COUNT_READS, '.');
  return open(path, ...rest);
};
require('node:module').syncBuiltinESMExports();
