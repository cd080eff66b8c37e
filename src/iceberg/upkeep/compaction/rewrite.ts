// Rewrites one group: fetch, apply the deletes, write, check, upload.
import { createReadStream } from 'node:fs';
import { mkdir, readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { describeParquetFile } from '../../../formats/iceberg/files/column-statistics.js';
import type { TableFile } from '../../../formats/iceberg/files/entries.js';
import { findSpec, partitionOf, typedPartitionColumns } from '../../../formats/iceberg/files/partition-fields.js';
import {
  currentSchema,
  defaultSortOrder,
  type StructField,
  type TableMetadata,
} from '../../../formats/iceberg/metadata.js';
import { fieldsById, type NestedField } from '../../../formats/iceberg/schema.js';
import { messageOf, unsupported } from '../../../model/errors.js';
import { countDeleted, loadDeletes, without } from './deletes.js';
import { type Group, MIN_ROW_GROUP_ROWS, rowsOf, sizeOf } from './groups.js';
import { fetchInputs, type Input, scan, type Workshop } from './inputs.js';
import { checksumOf, checkValueCounts, failedCheck, type Output, readOutput } from './outputs.js';
import { removeFolder } from './scratch.js';
import { sortTerms } from './sort-keys.js';
import { fieldIdsOption, partitionLiteral, quoteName, quoteText, storedFields } from './sql.js';
import { codecOptions, newDataPath, rowGroupRows } from './write-options.js';

const ROW_ID = { id: 2147483540, name: '_row_id', required: false, type: 'long' };
const LAST_UPDATED = { id: 2147483539, name: '_last_updated_sequence_number', required: false, type: 'long' };
const UPLOAD_PIECE_BYTES = 1024 * 1024;

/** A file that was added from a Hive table lacks its partition columns. */
function identityValues(metadata: TableMetadata, file: TableFile): Map<number, string> {
  const columns = typedPartitionColumns(metadata, file.specId);
  const values = partitionOf(columns, file);
  const constants = new Map<number, string>();
  for (const [i, { transform, 'source-id': id }] of findSpec(metadata, file.specId).fields.entries()) {
    const { type = 'unknown' } = columns[i] ?? {};
    if (transform === 'identity' && !/^(unknown|fixed)/.test(type))
      constants.set(id, partitionLiteral(type, values[i] ?? null));
  }
  return constants;
}

/** The inputs' rows, deleted ones included, with `value<n>` for each field and the columns that `Deletes` asks for. */
function sourceOf(
  metadata: TableMetadata,
  inputs: readonly Input[],
  fields: readonly StructField[],
  keys: readonly NestedField[],
): string {
  const places = new Map(inputs.map((input, i) => [input, i]));
  const distinctKeys = [...new Map(keys.map((field) => [field.id, field])).values()];
  return scan(
    inputs,
    ({ projection, perFile }) => {
      // A row that has not been rewritten before takes its id and its sequence number from its file's entry.
      const inherited = new Map<StructField, string>([
        [ROW_ID, `${perFile(({ file }) => file.firstRowId)} + file_row_number`],
        [LAST_UPDATED, perFile(({ file }) => (file.firstRowId === undefined ? undefined : file.sequence))],
      ]);
      const valueFor = (field: StructField): string =>
        inherited.has(field)
          ? `coalesce(${projection.column(field)}, ${inherited.get(field)})`
          : projection.column(field);
      return [
        ...fields.map((field, i) => `${valueFor(field)} AS value${i}`),
        ...distinctKeys.map((field) => `${projection.nested(field)} AS key${field.id}`),
        `${perFile((input) => places.get(input))} AS file`,
        `${perFile(({ file }) => file.sequence)} AS sequence`,
        'file_row_number AS position',
      ];
    },
    inputs[0] && identityValues(metadata, inputs[0].file),
  );
}

function sortOf(metadata: TableMetadata): { keys: NestedField[]; terms: string[] } {
  const columns = fieldsById(currentSchema(metadata));
  const keys: NestedField[] = [];
  const terms = defaultSortOrder(metadata).fields.flatMap((field) => {
    const column = columns.get(field['source-id']);
    if (field.transform === 'void') return [];
    if (typeof column?.type !== 'string') throw unsupported('its sort order is by a column that it does not have');
    keys.push(column);
    // Unqualified, the key could mean a column of the table that has the same name.
    return sortTerms(field, `kept.key${column.id}`, column.type);
  });
  return { keys, terms };
}

interface Copy {
  readonly query: string;
  readonly fields: readonly StructField[];
  readonly isSorted: boolean;
  readonly isSplit: boolean;
  readonly rowGroupRows: number;
}

/** Writes the query's rows, and returns the files. */
async function write({ duckdb, folder, metadata, rules, settings }: Workshop, copy: Copy): Promise<string[]> {
  const into = join(folder, 'out');
  const attempt = async (threads: number, rows: number): Promise<void> => {
    await removeFolder(into);
    await mkdir(into);
    const options = [
      ...['FORMAT parquet', ...codecOptions(metadata.properties), `ROW_GROUP_SIZE ${rows}`],
      ...[`FIELD_IDS ${fieldIdsOption(copy.fields)}`, ...(copy.isSplit ? [`FILE_SIZE_BYTES ${rules.target}`] : [])],
    ];
    const to = quoteText(copy.isSplit ? into : join(into, 'data_0.parquet'));
    await duckdb.query(`SET threads = ${threads}; COPY (${copy.query}) TO ${to} (${options})`);
  };
  try {
    // When it writes several files, DuckDB keeps the rows in order only on one thread.
    await attempt(copy.isSorted && copy.isSplit ? 1 : settings.threads, copy.rowGroupRows);
  } catch (error) {
    // Values that a dictionary held once can take far more memory than the footers suggest.
    if (!messageOf(error).includes('Out of Memory')) throw error;
    await attempt(1, MIN_ROW_GROUP_ROWS);
  }
  await duckdb.query(`SET threads = ${settings.threads}`);
  const names = (await readdir(into)).sort((a, b) => a.length - b.length || a.localeCompare(b));
  return names.map((name) => join(into, name));
}

/** Returns the files that hold the group's live rows. `announce` hears of each path before anything is written there. */
export async function rewriteGroup(
  shop: Workshop,
  group: Group,
  announce: (path: string) => void,
): Promise<TableFile[]> {
  const { metadata, duckdb, storage, signal } = shop;
  const fields = [
    ...storedFields(currentSchema(metadata).fields),
    ...(metadata['format-version'] > 2 ? [ROW_ID, LAST_UPDATED] : []),
  ];
  const sort = sortOf(metadata);
  const inputs = await fetchInputs(shop, group.files, 'data');
  const deletes = await loadDeletes(shop, group);
  const source = sourceOf(metadata, inputs, fields, [...deletes.keys, ...sort.keys]);
  const kept = without(source, [...deletes.byPosition, ...deletes.byEquality]);
  const isSorted = sort.terms.length > 0;
  const isSplit = sizeOf(group.files) > shop.rules.target;
  const columns = fields.map(({ name }, i) => `value${i} AS ${quoteName(name)}`);
  const order = isSorted ? ` ORDER BY ${sort.terms}` : '';
  const copies = await write(shop, {
    query: `SELECT ${columns} FROM (${kept}) AS kept${order}`,
    fields,
    isSorted,
    isSplit,
    rowGroupRows: rowGroupRows(shop, inputs, isSplit),
  });

  const outputs: Output[] = [];
  for (const copy of copies) outputs.push(await readOutput(shop, copy, fields));
  const deleted = await countDeleted(shop, source, deletes);
  const [rows, expected] = [outputs.reduce((sum, { layout }) => sum + layout.rows, 0), rowsOf(group.files) - deleted];
  if (rows !== expected) throw failedCheck(`they have ${rows} rows, and should have ${expected}`);
  checkValueCounts(shop, inputs, outputs, deleted);
  const [[checksum] = []] = await duckdb.query(
    `SELECT ${checksumOf(fields.map((_, i) => `value${i}`))} FROM (${kept})`,
  );
  if (checksum !== String(outputs.reduce((sum, output) => sum + output.checksum, 0n))) {
    throw failedCheck('their rows have another checksum than those that were read');
  }

  const [{ specId, partition }] = group.files;
  const sortOrderId = metadata['default-sort-order-id'];
  const written: TableFile[] = [];
  for (const { copy, size, layout, leaves } of outputs.filter((output) => output.layout.rows > 0)) {
    const path = newDataPath(metadata, group.files[0]);
    announce(path);
    const content = createReadStream(copy, { highWaterMark: UPLOAD_PIECE_BYTES });
    await storage.createFrom(path, content, { signal }).finally(() => content.destroy());
    if ((await storage.stat(path, { signal }))?.size !== size) throw failedCheck(`${path} was not stored whole`);
    written.push({ ...describeParquetFile(layout, metadata, leaves), path, size, specId, partition, sortOrderId });
  }
  return written;
}
