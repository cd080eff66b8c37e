import { sameKey } from '../formats/hive/scheme.js';
import { readParquetFooter } from '../formats/parquet/footer.js';
import { EncodingError, readHead, type TextHead } from '../formats/text/head.js';
import { jsonLinesFields } from '../formats/text/json-lines.js';
import { type OnConflict, settleType, widenFields } from '../formats/widen.js';
import { formatType } from '../model/column-text.js';
import type { Field } from '../model/columns.js';
import { hasType, invalid, type LakewardenError } from '../model/errors.js';
import type { Properties } from '../model/properties.js';
import { pacer } from '../support/pacing.js';
import { addCommand, listed, siblingName } from './commands.js';
import { CSV_ENCODING, CSV_HEADER, examineCsv, headerFields, textColumnWarnings } from './csv-columns.js';
import { unreadableCompression } from './file-formats.js';
import { below, type Source } from './folder.js';
import { type SampledFile, spread } from './sample.js';
import { groupBy, type Shape, type Target } from './shape.js';

export interface FileColumns {
  /** The columns that the files hold, which may or may not include the partition keys. */
  readonly fields: readonly Field[];
  /** Some files have other columns than the rest, or another order. */
  readonly vary: boolean;
  readonly properties: Properties;
  readonly warnings: readonly string[];
}

interface Described {
  readonly file: SampledFile;
  readonly fields: readonly Field[];
}

/** A tree of named directories can give a file for each. */
const MAX_FILES = 64;
const ENCODINGS = ['utf-8', 'utf-16', 'latin1'];
const GIVE_COLUMNS = "Give the columns with --columns 'id long, name string'";

const namesOf = (fields: readonly Field[]): string[] => fields.map(({ name }) => name.toLowerCase());

/** Sorts files into datasets. Columns come and go over time, but most of them stay. */
function datasets(described: readonly Described[], { keys }: Shape): Described[][] {
  let groups: { names: Set<string>; members: Described[] }[] = [];
  for (const item of described) {
    const names = namesOf(item.fields).filter((name) => !keys.some((key) => sameKey(key.name, name)));
    const related = groups.filter((group) => {
      const shared = names.filter((name) => group.names.has(name)).length;
      const fewest = Math.min(names.length, group.names.size);
      return shared * 2 > fewest || fewest === 0;
    });
    const members = [...related.flatMap((group) => group.members), item];
    const joined = { names: new Set([...related.flatMap((group) => [...group.names]), ...names]), members };
    groups = [...groups.filter((group) => !related.includes(group)), joined];
  }
  return groups.map(({ members }) => members);
}

function unrelatedFiles({ name, root }: Target, groups: readonly Described[][]): LakewardenError {
  const firsts = groups.map(([first]) => first as Described);
  const examples = firsts.map(({ file, fields }) => {
    const shown = fields.slice(0, 6).map((field) => field.name);
    return `${[...file.path, file.name].join('/')}: ${shown.join(', ')}${fields.length > shown.length ? ', …' : ''}`;
  });
  const tops = groups.map((group) => [...new Set(group.map(({ file }) => file.path[0]))]);
  const apart = !tops.flat().includes(undefined) && new Set(tops.flat()).size === tops.flat().length;
  const folders = apart
    ? tops.flat().map(String)
    : firsts.map(({ file }) => siblingName(name, [file.name]).path.at(-1));
  const commands = folders.map((folder = '') => addCommand(siblingName(name, [folder]), below(root, [folder])));
  const advice = apart
    ? 'Add each as a table of its own'
    : 'A table is a folder, so move each into its own, and then run';
  return invalid(
    `${root} holds ${groups.length} datasets with different columns:${listed(examples)}\n${advice}:${listed(commands)}\n` +
      'If the files are one table after all, or have no header, give its columns with --columns',
  );
}

function combine(target: Target, shape: Shape, described: readonly Described[]): Pick<FileColumns, 'fields' | 'vary'> {
  const groups = datasets(described, shape);
  if (groups.length > 1) throw unrelatedFiles(target, groups);
  let fields: Field[] = [];
  for (const { file, fields: more } of described) {
    const onConflict: OnConflict = (path, a, b) => {
      if (shape.format !== 'parquet') return 'string';
      const types = `${formatType(b)} in ${file.location}, but ${formatType(a)} in other files`;
      throw invalid(`The column ${path.join('.')} is ${types}. ${GIVE_COLUMNS}`);
    };
    fields = widenFields(fields, more, onConflict);
  }
  if (fields.length === 0) throw invalid(`The files in ${target.root} hold no columns. ${GIVE_COLUMNS}`);
  const signature = ({ fields: own }: Described): string =>
    JSON.stringify(shape.format === 'parquet' ? own.map(({ name, type }) => [name, type]) : namesOf(own));
  const settled = fields.map((field) => ({ ...field, type: settleType(field.type) }));
  return { fields: settled, vary: groupBy(described, signature).length > 1 };
}

async function parquetColumns({ storage, signal }: Source, target: Target, shape: Shape): Promise<FileColumns> {
  const warnings: string[] = [];
  const read = async (file: SampledFile): Promise<Described[]> => {
    try {
      return [{ file, fields: (await readParquetFooter(storage, file.location, { size: file.size, signal })).columns }];
    } catch (error) {
      if (!hasType(error, 'invalid')) throw error;
      warnings.push(`${error.message}. Queries that reach it will fail`);
      return [];
    }
  };
  const described = (await Promise.all(shape.files.map(read))).flat();
  if (described.length === 0) throw invalid(warnings.sort()[0]?.replace(/\. Queries.*/, '') ?? GIVE_COLUMNS);
  return { ...combine(target, shape, described), properties: {}, warnings: warnings.sort() };
}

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

function sampled(shape: Shape, location: string): SampledFile {
  return shape.files.find((file) => file.location === location) as SampledFile;
}

async function csvColumns(heads: readonly TextHead[], target: Target, shape: Shape): Promise<FileColumns> {
  const { properties, files, assumed } = await examineCsv(heads, target.properties, target.columns);
  if (!target.columns) {
    const described = files.map((rows) => ({ file: sampled(shape, rows.file), fields: headerFields(rows) }));
    const { fields, vary } = combine(target, shape, described);
    const warnings = [
      ...textColumnWarnings(files, fields),
      ...(assumed
        ? [`The first line was taken for a header. If it is data, give --columns and ${CSV_HEADER}=false`]
        : []),
      ...(vary ? ['The headers of the files differ. An engine that reads CSV by position will mix up columns'] : []),
    ];
    return { fields, vary, properties, warnings };
  }
  const withoutKeys = target.columns.filter(({ name }) => !shape.keys.some((key) => sameKey(key.name, name)));
  const fields = files[0]?.rows[0]?.length === target.columns.length ? target.columns : withoutKeys;
  const odd = files.find(({ rows }) => rows[0]?.length !== fields.length);
  if (odd) throw invalid(`${odd.file} has ${odd.rows[0]?.length} columns, but --columns gives ${fields.length}`);
  return { fields, vary: false, properties, warnings: [] };
}

function textColumns({ name, root, format, columns }: Target, shape: Shape): readonly Field[] {
  const values = columns?.filter((column) => !shape.keys.some((key) => sameKey(key.name, column.name)));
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
  if (columns && (shape.format !== 'csv' || shape.files.length === 0)) return plain(columns);
  if (shape.format === 'orc') throw invalid(`The columns of the ORC files in ${root} cannot be read. ${GIVE_COLUMNS}`);
  if (shape.format === 'parquet') return parquetColumns(source, target, shape);

  const heads = await readHeads(source, shape, target.properties);
  if (heads.length === 0) {
    if (columns) return plain(columns);
    const compression = unreadableCompression(shape.files[0]?.name ?? '');
    throw invalid(`The files in ${root} are compressed with ${compression}, and only gzip is read. ${GIVE_COLUMNS}`);
  }
  if (shape.format === 'csv') return csvColumns(heads, target, shape);
  const pause = pacer(source.signal);
  const described: Described[] = [];
  for (const head of heads) {
    described.push({ file: sampled(shape, head.file), fields: jsonLinesFields(head) });
    await pause();
  }
  const marked = heads.find((head) => head.marked);
  const warnings = marked ? [`${marked.file} starts with a byte order mark, which DuckDB refuses in JSON`] : [];
  return { ...plain(combine(target, shape, described).fields), warnings };
}
