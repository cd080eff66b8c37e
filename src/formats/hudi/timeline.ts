import { z } from 'zod';
import type { Field } from '../../model/columns.js';
import { invalid, messageOf } from '../../model/errors.js';
import { joinLocation } from '../../model/location.js';
import { isFalse, nonBlank } from '../../model/properties.js';
import type { Cancellable, Storage } from '../../storage/storage.js';
import { validate } from '../../support/validate.js';
import { hudiFields } from './schema.js';
import type { HudiTable } from './table-config.js';

/** A finished commit. Since Hudi 1.0 its name also has the time at which it finished. */
const COMMIT = /^(\d+)(?:_(\d+))?\.(?:commit|deltacommit|replacecommit)$/;
/** These rewrite files with the schema of the moment they were planned, which a later commit may have changed. */
const SERVICES = ['CLUSTER', 'COMPACT', 'LOG_COMPACT', 'INDEX'];
const MAX_COMMIT_BYTES = 256 * 2 ** 20;

/** Hudi puts these before the columns of every row, and leaves them out of the schema in a commit. */
const META_FIELDS: readonly Field[] = ['commit_time', 'commit_seqno', 'record_key', 'partition_path', 'file_name'].map(
  (name) => ({ name: `_hoodie_${name}`, type: 'string', nullable: true }),
);

const commitSchema = z.object({
  operationType: z.string().nullish(),
  extraMetadata: z.object({ schema: z.string().nullish() }).nullish(),
});

/** A commit is JSON before Hudi 1.0, and an Avro file of one record since. */
async function decode(bytes: Buffer): Promise<unknown> {
  if (bytes.toString('latin1', 0, 4) !== 'Obj\x01') return JSON.parse(bytes.toString() || '{}');
  const { default: avro } = await import('avsc');
  return new Promise((resolve, reject) => {
    const cut = (): void => reject(new Error('it is cut short'));
    const decoder = new avro.streams.BlockDecoder().on('data', resolve).on('error', reject).on('end', cut);
    decoder.end(bytes);
  });
}

async function schemaInCommit(storage: Storage, file: string, options: Cancellable): Promise<string | undefined> {
  const size = (await storage.stat(file, options))?.size ?? 0;
  if (size > MAX_COMMIT_BYTES) throw invalid(`The Hudi commit ${file} is larger than ${MAX_COMMIT_BYTES / 2 ** 20} MB`);
  const commit = await decode(await storage.read(file, options)).catch((error: unknown) => {
    throw invalid(`The Hudi commit ${file} cannot be read: ${messageOf(error)}`);
  });
  const { operationType, extraMetadata } = validate(commitSchema, commit, `Hudi commit ${file}`);
  return SERVICES.includes(operationType ?? '') ? undefined : nonBlank(extraMetadata?.schema ?? undefined);
}

/** The finished commits, latest first. Hudi 1.0 moved them from `.hoodie` to `.hoodie/timeline`. */
async function commitFiles(storage: Storage, location: string, options: Cancellable): Promise<string[]> {
  const commits: { file: string; time: string }[] = [];
  for (const folder of [joinLocation(location, '.hoodie'), joinLocation(location, '.hoodie', 'timeline')]) {
    if (!(await storage.directoryExists(folder, options))) continue;
    for (const { name } of await storage.list(folder, options)) {
      const [, begun, finished = begun] = COMMIT.exec(name) ?? [];
      if (finished) commits.push({ file: joinLocation(folder, name), time: finished });
    }
  }
  return commits.sort((a, b) => (a.time < b.time ? 1 : -1)).map(({ file }) => file);
}

/** The columns of the last commit that has any, else those that the table was created with, else undefined. */
export async function readHudiColumns(
  storage: Storage,
  location: string,
  { properties }: HudiTable,
  options: Cancellable = {},
): Promise<readonly Field[] | undefined> {
  const columnsIn = (schema: string | undefined, file: string): readonly Field[] | undefined => {
    const fields = schema === undefined ? [] : hudiFields(schema, file);
    if (fields.length === 0) return undefined;
    if (isFalse(properties['hoodie.populate.meta.fields'])) return fields;
    return [...META_FIELDS, ...fields.filter(({ name }) => !META_FIELDS.some((meta) => meta.name === name))];
  };
  for (const file of await commitFiles(storage, location, options)) {
    const columns = columnsIn(await schemaInCommit(storage, file, options), file);
    if (columns) return columns;
  }
  return columnsIn(
    nonBlank(properties['hoodie.table.create.schema']),
    joinLocation(location, '.hoodie', 'hoodie.properties'),
  );
}
