// The child process in which DuckDB runs, so that it can be stopped at once and cannot take the server down. It knows
// nothing of tables: it answers statements, and reaches only its scratch folder.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { DuckDBInstance, DuckDBScalarFunction, INTEGER, VARCHAR } from '@duckdb/node-api';
import { murmur3 } from '../../../formats/iceberg/bucket.js';
import { bytesOfInteger, encodeBound } from '../../../formats/iceberg/files/bounds.js';
import { messageOf } from '../../../model/errors.js';
import type { Answer, Limits } from './duckdb.js';
import { quoteText } from './sql.js';

const { folder, memory, threads, spill }: Limits = JSON.parse(process.argv[2] ?? '');

/** The server has died. A plain exit would wait for the statement that is running. */
function abandon(): void {
  try {
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  } finally {
    process.kill(process.pid, 'SIGKILL');
  }
}
process.on('disconnect', abandon);
if (!process.connected) abandon();

function bytesToHash(kind: string, text: string): Buffer {
  if (kind === 'hex') return Buffer.from(text, 'hex');
  return kind === 'decimal' ? bytesOfInteger(BigInt(text)) : encodeBound('long', BigInt(text));
}

const icebergHash = DuckDBScalarFunction.create({
  name: 'iceberg_hash',
  parameterTypes: [VARCHAR, VARCHAR],
  returnType: INTEGER,
  mainFunction(_info, input, output) {
    const [kinds, values] = [input.getColumnVector(0), input.getColumnVector(1)];
    for (let row = 0; row < input.rowCount; row++) {
      const value = values.getItem(row);
      output.setItem(row, value === null ? null : murmur3(bytesToHash(String(kinds.getItem(row)), String(value))));
    }
    output.flush();
  },
});

const instance = await DuckDBInstance.create(':memory:', {
  threads: String(threads),
  memory_limit: `${memory}B`,
  temp_directory: join(folder, 'spill'),
  max_temp_directory_size: `${spill}B`,
  autoinstall_known_extensions: 'false',
  autoload_known_extensions: 'false',
});
const connection = await instance.connect();
connection.registerScalarFunction(icebergHash);
await connection.run(`
  SET TimeZone = 'UTC';
  SET Calendar = 'gregorian';
  SET enable_external_file_cache = false;
  SET allowed_directories = [${quoteText(folder)}];
  SET enable_external_access = false`);

const send = (answer: Answer): unknown => process.send?.(answer);
process.on('message', (sql: string) => {
  connection.runAndReadAll(sql).then(
    (result) =>
      send({ rows: result.getRows().map((row) => row.map((value) => (value === null ? null : String(value)))) }),
    (error: unknown) => send({ error: messageOf(error) }),
  );
});
send({ rows: [] });
