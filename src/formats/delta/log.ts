import { z } from 'zod';
import type { Field } from '../../model/columns.js';
import { hasType, invalid } from '../../model/errors.js';
import { joinLocation } from '../../model/location.js';
import type { Cancellable, Storage } from '../../storage/storage.js';
import { JSON_LIMITS, parseJson } from '../../support/json.js';
import { validate } from '../../support/validate.js';
import { readParquetColumn } from '../parquet/footer.js';
import { deltaFields } from './schema.js';

export const DELTA_LOG = '_delta_log';

interface DeltaTable {
  readonly version: number;
  readonly columns: readonly Field[];
  readonly partitionColumns: readonly string[];
  readonly description?: string;
}

/** A commit, or a checkpoint: whole, one of several parts, or named by a UUID. */
const LOG_FILE = /^(\d{20})\.(?:json|checkpoint(?:\.[\da-f.-]+)?\.(?:parquet|json))$/;

const isCommit = (name: string): boolean => !name.includes('.checkpoint');

const metadataSchema = z.object({
  schemaString: z.string(),
  // A checkpoint's reader leaves out a list that is empty.
  partitionColumns: z.array(z.string()).nullish(),
  description: z.string().nullish(),
});

async function metadataAction(storage: Storage, file: string, options: Cancellable): Promise<unknown> {
  if (file.endsWith('.parquet')) return (await readParquetColumn(storage, file, 'metaData', options)).at(-1);
  const bytes = await storage.read(file, options);
  // A commit may list a million files, so only the lines that could be the action are parsed.
  for (let at = bytes.indexOf('"metaData"'); at >= 0; at = bytes.indexOf('"metaData"', at + 1)) {
    const end = bytes.indexOf('\n', at);
    const line = bytes.toString('utf8', bytes.lastIndexOf('\n', at) + 1, end < 0 ? undefined : end);
    const action = parseJson(line, `The Delta log file ${file}`, JSON_LIMITS);
    if (typeof action === 'object' && action !== null && 'metaData' in action) return action.metaData;
  }
  return undefined;
}

/** The table's current metadata: that of the newest commit or checkpoint which has any. */
export async function readDeltaTable(
  storage: Storage,
  location: string,
  options: Cancellable = {},
): Promise<DeltaTable> {
  const log = joinLocation(location, DELTA_LOG);
  const files = new Map<number, string[]>();
  for (const { name } of await storage.list(log, options)) {
    const [, digits] = LOG_FILE.exec(name) ?? [];
    if (digits !== undefined) files.set(Number(digits), [...(files.get(Number(digits)) ?? []), name]);
  }
  if (files.size === 0) throw invalid(`The Delta log ${log} holds no commit`);
  const version = [...files.keys()].reduce((a, b) => Math.max(a, b));
  // A checkpoint only saves reading the commits before it, so a damaged one matters only if those are gone.
  let damage: unknown;
  for (let at = version; at >= 0; at--) {
    const names = files.get(at) ?? [];
    for (const name of names.sort().reverse()) {
      const file = joinLocation(log, name);
      const action = await metadataAction(storage, file, options).catch((error: unknown) => {
        if (isCommit(name) || !hasType(error, 'invalid')) throw error;
        damage ??= error;
      });
      if (!action) continue;
      const { schemaString, partitionColumns, description } = validate(metadataSchema, action, `metadata in ${file}`);
      const columns = deltaFields(schemaString, file);
      return { version, columns, partitionColumns: partitionColumns ?? [], description: description || undefined };
    }
    if (!names.some(isCommit)) {
      throw damage ?? invalid(`The Delta log ${log} lacks version ${at}, and has no checkpoint after it`);
    }
  }
  throw invalid(`The Delta log ${log} holds no table metadata`);
}
