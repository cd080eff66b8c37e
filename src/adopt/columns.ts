import { unreadableCompression } from '../formats/hive/file-kinds.js';
import { CSV_ENCODING } from '../formats/text/csv-options.js';
import { EncodingError, readHead, type TextHead } from '../formats/text/head.js';
import type { Field } from '../model/columns.js';
import { hasType, invalid } from '../model/errors.js';
import type { Properties } from '../model/properties.js';
import { addCommand, listed } from './commands.js';
import { csvColumns } from './csv-columns.js';
import { type FileColumns, GIVE_COLUMNS, withoutKeys } from './file-columns.js';
import type { Source } from './folder.js';
import { jsonColumns } from './json-columns.js';
import { parquetColumns } from './parquet-columns.js';
import { spread } from './sample.js';
import type { Shape, Target } from './shape.js';

/** A tree of named directories can give a file for each. */
const MAX_FILES = 64;
const ENCODINGS = ['utf-8', 'utf-16', 'latin1'];

async function readHeads({ storage, signal }: Source, shape: Shape, stated: Properties): Promise<TextHead[]> {
  const encoding = shape.format === 'csv' ? stated[CSV_ENCODING]?.toLowerCase() : 'utf-8';
  if (encoding && !ENCODINGS.includes(encoding))
    throw invalid(`${CSV_ENCODING} must be one of ${ENCODINGS.join(', ')}`);
  try {
    const readable = shape.files.filter(({ name }) => !unreadableCompression(name));
    return await Promise.all(
      readable.map(({ location, size }) => readHead(storage, location, { size, encoding, signal })),
    );
  } catch (error) {
    if (!(error instanceof EncodingError)) throw error;
    const other = shape.format === 'csv' ? `, or add --property ${CSV_ENCODING}=latin1 or ${CSV_ENCODING}=utf-16` : '';
    throw invalid(`${error.message}. Save it as UTF-8${other}`);
  }
}

function textColumns({ name, root, format, columns }: Target, shape: Shape): readonly Field[] {
  const values = columns && withoutKeys(columns, shape);
  if (values ? values.length === 1 : format) return values ?? [{ name: 'value', type: 'string', nullable: true }];
  const commands = ['csv', 'json', 'text'].map((each) => addCommand(name, root, '--format', each));
  throw invalid(
    `The files in ${root} are text, which is one column unless its lines are CSV or JSON:${listed(commands)}`,
  );
}

/** The columns of a table's files: as the user gave them, or else from a sample of the files. */
export async function findColumns(source: Source, target: Target, whole: Shape): Promise<FileColumns> {
  const shape = { ...whole, files: spread(whole.files, MAX_FILES) };
  const plain = (fields: readonly Field[]): FileColumns => ({ fields, vary: false, properties: {}, warnings: [] });
  const { columns, root } = target;
  if (shape.files.length === 0 && !columns) throw invalid(`${root} holds no data files. ${GIVE_COLUMNS}`);
  if (shape.format === 'text') return plain(textColumns(target, shape));
  if (columns && (shape.format === 'orc' || shape.files.length === 0)) return plain(columns);
  if (shape.format === 'orc') throw invalid(`The columns of the ORC files in ${root} cannot be read. ${GIVE_COLUMNS}`);
  if (shape.format === 'parquet') return parquetColumns(source, target, shape);

  try {
    const heads = await readHeads(source, shape, target.properties);
    if (heads.length > 0) {
      return await (shape.format === 'csv'
        ? csvColumns(heads, target, shape)
        : jsonColumns(heads, target, shape, source.signal));
    }
  } catch (error) {
    // JSON is matched by name, so the user's columns need nothing from the files.
    if (!columns || shape.format === 'csv' || !hasType(error, 'invalid')) throw error;
    return { ...plain(columns), warnings: [`${error.message}. Queries that reach it will fail`] };
  }
  if (columns) return plain(columns);
  const compression = unreadableCompression(shape.files[0]?.name ?? '');
  throw invalid(`The files in ${root} are compressed with ${compression}, and only gzip is read. ${GIVE_COLUMNS}`);
}
