import { sameKey } from '../formats/hive/scheme.js';
import type { CsvQuirk } from '../formats/text/csv.js';
import type { KeySpellings } from '../formats/text/json-lines.js';
import { type OnConflict, settleType, widenFields } from '../formats/widen.js';
import { formatType } from '../model/column-text.js';
import type { Field } from '../model/columns.js';
import { invalid, type LakewardenError } from '../model/errors.js';
import type { Properties } from '../model/properties.js';
import { groupBy } from '../support/group-by.js';
import { addCommand, listed, siblingName } from './commands.js';
import { below } from './folder.js';
import type { SampledFile } from './sample.js';
import type { Shape, Target } from './shape.js';

export interface FileColumns {
  /** The columns that the files hold, which may or may not include the partition keys. */
  readonly fields: readonly Field[];
  /** Some files have other columns than the rest, or another order or spelling. */
  readonly vary: boolean;
  readonly properties: Properties;
  readonly warnings: readonly string[];
  /** The columns of Parquet files, where `fields` are the user's. */
  readonly stored?: readonly Field[];
  readonly quirks?: ReadonlySet<CsvQuirk>;
  readonly json?: {
    readonly spellings: KeySpellings;
    /** A file starts with a byte order mark or ends its lines with CR, which DuckDB's JSON reader refuses. */
    readonly needsLines: boolean;
  };
}

export interface Described {
  readonly file: SampledFile;
  readonly fields: readonly Field[];
}

export const GIVE_COLUMNS = "Give the columns with --columns 'id long, name string'";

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

export function combine(
  target: Target,
  shape: Shape,
  described: readonly Described[],
): Pick<FileColumns, 'fields' | 'vary'> {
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

export function named<T extends { readonly name: string }>(
  items: readonly T[] | undefined,
  name: string,
): T | undefined {
  return items?.find((item) => sameKey(item.name, name));
}

export function withoutKeys<T extends { readonly name: string }>(columns: readonly T[], { keys }: Shape): T[] {
  return columns.filter(({ name }) => !named(keys, name));
}

export function sampled(shape: Shape, location: string): SampledFile {
  return shape.files.find((file) => file.location === location) as SampledFile;
}
