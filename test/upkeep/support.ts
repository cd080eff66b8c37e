import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { readListedManifests, readLiveEntries } from '../../src/formats/iceberg/files/entries.js';
import { currentSnapshot } from '../../src/formats/iceberg/metadata.js';
import { commitSnapshot } from '../../src/iceberg/upkeep/commit-snapshot.js';
import { parseName } from '../../src/model/names.js';
import { startMaintained } from '../maintenance/maintained.js';
import { DAY, filesBelow } from '../maintenance/table-builder.js';
import { caller } from '../support/server.js';

export function backdate(path, days = 10) {
  const time = new Date(Date.now() - days * DAY);
  utimesSync(path, time, time);
  return path;
}

export const backdateAll = (folder, days) => filesBelow(folder).map((file) => backdate(`${folder}/${file}`, days));

export function writeOld(path, content = 'x', days = 10) {
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, content);
  return backdate(path, days);
}

/** A server with helpers for Iceberg tables in locations that it owns. Their data files hold no rows. */
export async function startUpkeep(settings = {}) {
  const server = await startMaintained(settings);
  const { client, services, ended } = server;
  const load = (name) => services.iceberg.tables.load(caller, parseName('table', name), 'write');
  const queued =
    (method) =>
    async (name, options = {}) =>
      ended((await client[method]({ name, ...options })).run);
  return {
    ...server,
    load,
    clean: queued('cleanTable'),
    trim: queued('trimTable'),
    undoTrim: queued('undoTrim'),
    rollBack: queued('rollBackTable'),
    /** Returns the table's folder. */
    async create(name, more = {}) {
      const table = await client.createTable({ name, format: 'iceberg', columns: 'id long, at timestamptz', ...more });
      return table.location.replace(/^file:|\/$/g, '');
    },
    /** A file is a name under data/, or has `name` or `path` and any fields of a manifest's entry. Returns the snapshot's id. */
    async write(name, files, { remove = [], as = 'ada' } = {}) {
      const table = await load(name);
      const pathOf = (file) => `${table.metadata.location.replace(/^file:/, '')}/data/${file}`;
      const added = files
        .map((file) => (typeof file === 'string' ? { name: file } : file))
        .map(({ name: file, size = 100, path = writeOld(pathOf(file), Buffer.alloc(size)), ...rest }) => ({
          ...{ content: 'data', format: 'PARQUET', specId: table.metadata['default-spec-id'], partition: [] },
          ...{ records: 10, path, size, ...rest },
        }));
      const change = {
        operation: remove.length > 0 ? 'overwrite' : 'append',
        added,
        removed: new Set(remove.map(pathOf)),
      };
      const { snapshot } = await commitSnapshot(services, { ...caller, principal: as }, table, change);
      return String(snapshot['snapshot-id']);
    },
    /** The names of the current snapshot's data and delete files. */
    async liveFiles(name) {
      const { storage } = services;
      const manifests = await readListedManifests(storage, currentSnapshot((await load(name)).metadata));
      const entries = await Promise.all(manifests.map((manifest) => readLiveEntries(storage, manifest)));
      return entries
        .flat()
        .map(({ file }) => file.path.split('/').at(-1))
        .sort();
    },
  };
}
