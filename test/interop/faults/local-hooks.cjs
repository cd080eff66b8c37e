// Preloaded into a server on SQLite and local files, where no proxy can stand. The server stops at each commit and at
// each call for a table's file, and asks the suite over descriptor 3 what should go wrong. It may be killed meanwhile.
const fs = require('node:fs');
const { syncBuiltinESMExports } = require('node:module');
const Sqlite = require('better-sqlite3');

const answer = Buffer.alloc(1);

/** `f` is to fail, and `l` to act and then fail. */
function ask(service, kind, path = '') {
  fs.writeSync(3, `${JSON.stringify({ service, kind, path })}\n`);
  if (fs.readSync(3, answer) === 0) process.kill(process.pid, 'SIGKILL');
  return answer.toString();
}

const askAbout = (kind, path) => (String(path).includes('/local-lake/') ? ask('storage', kind, path) : '');
const failure = () => Object.assign(new Error('EIO: i/o error'), { code: 'EIO' });

function hookPromise(name, describe) {
  const original = fs.promises[name];
  fs.promises[name] = async (...args) => {
    const fault = askAbout(...describe(...args));
    if (fault === 'f') throw failure();
    const result = await original(...args);
    if (fault !== 'l') return result;
    await result?.close();
    throw failure();
  };
}

function hookCallback(name, describe) {
  const original = fs[name];
  fs[name] = (...args) =>
    askAbout(...describe(...args)) === 'f' ? process.nextTick(args.at(-1), failure()) : original(...args);
}

const opening = (path, flags) => [flags === 'wx' || flags & fs.constants.O_CREAT ? 'write' : 'read', path];
hookPromise('unlink', (path) => ['delete', path]);
hookPromise('link', (_, path) => ['write', path]);
hookPromise('open', opening);
hookCallback('open', opening);
hookCallback('readdir', (path) => ['list', path]);
syncBuiltinESMExports();

const statements = Object.getPrototypeOf(new Sqlite(':memory:').prepare('select 1'));
const { run } = statements;
statements.run = function (...parameters) {
  if (this.source !== 'commit') return run.apply(this, parameters);
  ask('database', 'commit');
  const result = run.apply(this, parameters);
  ask('database', 'saved commit');
  return result;
};
