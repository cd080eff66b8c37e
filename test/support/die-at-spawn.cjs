// Preloaded into a process, this kills it at the worst moment: just as it has started a command that names the file
// DIE_AT_SPAWN. The command's process id is left in that file.
const { ChildProcess } = require('node:child_process');
const { writeFileSync } = require('node:fs');

const file = process.env.DIE_AT_SPAWN;
const { spawn } = ChildProcess.prototype;
ChildProcess.prototype.spawn = function (options) {
  const result = spawn.call(this, options);
  if (options.args.includes(file)) {
    writeFileSync(file, String(this.pid));
    process.kill(process.pid, 'SIGKILL');
  }
  return result;
};
