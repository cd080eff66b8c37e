// Brings a group's Parquet files into the scratch folder, and sorts them by the SQL that reads them.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import {
  hasFieldIds,
  NAME_MAPPING,
  nameMappingOf,
  withMappedIds,
} from '../../../formats/iceberg/files/name-mapping.js';
import type { TableMetadata } from '../../../formats/iceberg/metadata.js';
import { type ParquetColumn, type ParquetLayout, readParquetLayout } from '../../../formats/parquet/layout.js';
import { hasType, invalid, unsupported } from '../../../model/errors.js';
import type { Storage } from '../../../storage/storage.js';
import { readInParts } from '../../../storage/streams.js';
import { groupBy } from '../../../support/group-by.js';
import { forEachInParallel } from '../../../support/parallel.js';
import type { DuckDb } from './duckdb.js';
import type { LiveFile } from './live-files.js';
import { Projection } from './projection.js';
import type { RewriteRules } from './rules.js';
import { scratchFiles } from './scratch.js';
import type { CompactionSettings } from './settings.js';

const PARALLEL_DOWNLOADS = 12;

/** What the rewrite of one group works with. */
export interface Workshop {
  readonly storage: Storage;
  readonly duckdb: DuckDb;
  readonly metadata: TableMetadata;
  readonly rules: RewriteRules;
  readonly settings: CompactionSettings;
  /** Empty at the start, and removed at the end. */
  readonly folder: string;
  readonly signal: AbortSignal;
}

export interface Input {
  readonly file: LiveFile;
  readonly copy: string;
  readonly layout: ParquetLayout;
}

function lacksAnId(columns: readonly ParquetColumn[], areNamed = true): boolean {
  return columns.some(
    (column) =>
      (areNamed && column.id === undefined) ||
      (column.kind !== 'leaf' && lacksAnId(column.children, column.kind === 'struct')),
  );
}

async function fetchOne({ storage, metadata, signal }: Workshop, file: LiveFile, copy: string): Promise<Input> {
  let size = 0;
  let last: Buffer = Buffer.alloc(0);
  const parts = async function* (): AsyncGenerator<Buffer> {
    for await (last of readInParts(storage, file.path, { signal })) {
      size += last.length;
      // The scratch space was planned by the manifest's size.
      if (size > file.size) break;
      yield last;
    }
  };
  await writeFile(copy, parts());
  if (size !== file.size) throw invalid(`${file.path} does not have the ${file.size} bytes that its manifest says`);
  // Most files come in one part, and their footer is still at hand.
  const read: Storage['read'] = async (_, { start = 0, end } = {}) =>
    last.length === size ? last.subarray(start, end) : scratchFiles.read(copy, { start, end });
  const layout = await readParquetLayout({ read, stat: storage.stat }, file.path, { size, signal });
  if (layout.rows !== file.records) {
    throw invalid(`${file.path} has ${layout.rows} rows, but its manifest says ${file.records}`);
  }
  // Engines differ on what such files hold, so there is no one right way to rewrite them.
  if (hasFieldIds(layout.columns)) {
    if (lacksAnId(layout.columns)) throw unsupported(`${file.path} has field ids for only some of its columns`);
    return { file, copy, layout };
  }
  const mapping = nameMappingOf(metadata.properties);
  if (!mapping) throw unsupported(`${file.path} has no field ids, and the table has no ${NAME_MAPPING}`);
  return { file, copy, layout: withMappedIds(layout, mapping) };
}

export async function fetchInputs(shop: Workshop, files: readonly LiveFile[], prefix: string): Promise<Input[]> {
  const inputs: Input[] = [];
  await forEachInParallel(files.entries(), PARALLEL_DOWNLOADS, async ([i, file]) => {
    inputs[i] = await fetchOne(shop, file, join(shop.folder, `${prefix}${i}.parquet`));
  });
  return inputs;
}

export interface Batch {
  readonly projection: Projection;
  /** SQL for a number that each file has, whichever file the row is from. */
  perFile(numberOf: (input: Input) => number | bigint | undefined): string;
}

/** The rows of all the inputs. `select` gives the list of expressions for the files that share a schema. */
export function scan(
  inputs: readonly Input[],
  select: (batch: Batch) => readonly string[],
  constants?: ReadonlyMap<number, string>,
): string {
  const queries = groupBy(inputs, ({ layout }) => JSON.stringify(layout.columns)).map((alike) => {
    const projection = new Projection(alike[0]?.layout.columns ?? [], constants);
    const perFile: Batch['perFile'] = (numberOf) =>
      `CAST([${alike.map((input) => numberOf(input) ?? 'NULL')}] AS BIGINT[])[CAST(file_index AS BIGINT) + 1]`;
    try {
      return `SELECT ${select({ projection, perFile })} FROM ${projection.from(alike.map(({ copy }) => copy))}`;
    } catch (error) {
      throw hasType(error, 'unsupported') ? unsupported(`to read ${alike[0]?.file.path}, ${error.message}`) : error;
    }
  });
  return queries.join(' UNION ALL ');
}
