// The limit for writes in Node: it makes the same files and syncs as the others, and one grouped SQLite transaction.
// It checks nothing, keeps every table in memory, and rounds snapshot ids. Argument: its folder.
import { randomUUID } from 'node:crypto';
import * as fs from 'node:fs';
import { createServer } from 'node:http';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import Sqlite from 'better-sqlite3';

const [open, write, fsync, mkdir] = [fs.open, fs.write, fs.fsync, fs.mkdir].map(promisify);
const NEW_AND_SYNCED = fs.constants.O_WRONLY | fs.constants.O_CREAT | fs.constants.O_EXCL | fs.constants.O_SYNC;
const LOG_LENGTH = 10;

const folder = process.argv[2];
const db = new Sqlite(join(folder, 'catalog.db'));
db.exec('pragma journal_mode = WAL; pragma synchronous = FULL');
db.exec('create table if not exists tables (path text primary key, file text)');
const upsert = db.prepare('insert into tables values (?, ?) on conflict do update set file = excluded.file');
const saveAll = db.transaction((rows) => {
  for (const row of rows) upsert.run(row);
});
const tables = new Map();
let group;

function save(row) {
  group ??= {
    rows: [],
    saved: new Promise(setImmediate).then(() => {
      const { rows } = group;
      group = undefined;
      saveAll(rows);
    }),
  };
  group.rows.push(row);
  return group.saved;
}

async function withFile(path, flags, work) {
  const descriptor = await open(path, flags);
  await work(descriptor);
  fs.closeSync(descriptor);
}

/** `changed` are the directories, besides the file's own, that have gained an entry. */
async function publish(path, metadata, changed = []) {
  const file = join(metadata.location, 'metadata', `${randomUUID()}.metadata.json`);
  const text = JSON.stringify(metadata);
  await withFile(file, NEW_AND_SYNCED, (descriptor) => write(descriptor, text));
  await Promise.all([dirname(file), ...changed].map((directory) => withFile(directory, 'r', fsync)));
  await save([path, file]);
  tables.set(path, { metadata, file });
  return `{"metadata-location":"${file}","metadata":${text}}`;
}

async function create(path, { name, schema, properties }) {
  const location = join(folder, path, name);
  await mkdir(join(location, 'metadata'), { recursive: true });
  const metadata = { location, schemas: [schema], properties, snapshots: [], 'snapshot-log': [], 'metadata-log': [] };
  return publish(`${path}/${name}`, metadata, [location, dirname(location)]);
}

function commit(path, { updates }) {
  const { metadata, file } = tables.get(path);
  const { snapshots, 'snapshot-log': snapshotLog, 'metadata-log': metadataLog } = metadata;
  for (const { action, snapshot } of updates) {
    if (action === 'remove-snapshots') for (const list of [snapshots, snapshotLog]) list.shift();
    if (!snapshot) continue;
    snapshots.push(snapshot);
    snapshotLog.push({ 'timestamp-ms': Date.now(), 'snapshot-id': snapshot['snapshot-id'] });
    metadata['last-sequence-number'] = snapshot['sequence-number'];
  }
  if (metadataLog.push({ 'timestamp-ms': Date.now(), 'metadata-file': file }) > LOG_LENGTH) metadataLog.shift();
  return publish(path, metadata);
}

function answer(path, body) {
  if (path.endsWith('/namespaces')) return '{}';
  if (body) return (tables.has(path) ? commit : create)(path, JSON.parse(body));
  return JSON.stringify(tables.get(path) ?? { identifiers: [...tables.keys()].filter((key) => key.startsWith(path)) });
}

const server = createServer((request, response) => {
  let body = '';
  request.on('data', (chunk) => {
    body += chunk;
  });
  request.on('end', async () =>
    response.setHeader('content-type', 'application/json').end(await answer(request.url, body)),
  );
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
