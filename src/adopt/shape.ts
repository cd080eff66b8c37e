import { splitSegment } from '../formats/hive/names.js';
import { type FileFormat, sameKey } from '../formats/hive/scheme.js';
import type { NamedKey } from '../model/column-text.js';
import type { Field } from '../model/columns.js';
import { invalid, type LakewardenError } from '../model/errors.js';
import type { Name } from '../model/names.js';
import type { Properties } from '../model/properties.js';
import { groupBy } from '../support/group-by.js';
import { addCommand, addFilesCommand, addTableCommands, listed, partitionByFlag, siblingNamer } from './commands.js';
import { below, isKeyed, looksLikeValue } from './folder.js';
import type { Sample, SampledFile } from './sample.js';

/** The folder to adopt, and what the user said about it. */
export interface Target {
  readonly name: Name;
  readonly root: string;
  readonly format?: FileFormat;
  readonly keys?: readonly NamedKey[];
  readonly columns?: readonly Field[];
  readonly properties: Properties;
  /** Directories below the root that the query must not read. */
  readonly excluded?: readonly string[];
}

/** How a tree of plain files is laid out. */
export interface Shape {
  readonly format: FileFormat;
  readonly keys: readonly NamedKey[];
  readonly valueOnly: boolean;
  /** The sampled files that belong to the table. */
  readonly files: readonly SampledFile[];
  /** Sampled files that lie among those, but are not of the table's format. */
  readonly strays: readonly SampledFile[];
}

type Path = readonly string[];

function leading(path: Path, test: (segment: string) => boolean): Path {
  const end = path.findIndex((segment) => !test(segment));
  return end < 0 ? path : path.slice(0, end);
}

function keysIn(path: Path): string[] {
  return leading(path, isKeyed).map((segment) => splitSegment(segment)?.key ?? '');
}

/** The directories that name a file's dataset: those before its partitions. */
function datasetOf({ path }: SampledFile): Path {
  const keyed = path.findIndex(isKeyed);
  return keyed >= 0 ? path.slice(0, keyed) : leading(path, (segment) => !looksLikeValue(segment));
}

/** Text files count as data only where nothing else does, since notes and logs lie about everywhere. */
function dataFiles({ files, tables }: Sample, format: FileFormat | undefined): SampledFile[] {
  const strong = files.filter(({ kind }) => kind !== 'text' && kind !== 'other');
  if (format === undefined) {
    return strong.length > 0 || tables.length > 0 ? strong : files.filter(({ kind }) => kind === 'text');
  }
  const matching = files.filter(({ kind }) => kind === format);
  if (matching.length > 0 || format === 'parquet') return matching;
  // The user may know better than an extension, but not better than the bytes of a binary format.
  const textual = files.filter(({ kind }) => kind !== 'parquet' && kind !== 'orc' && kind !== 'avro');
  return format === 'orc' ? [] : textual;
}

function severalDatasets({ name, root }: Target, sample: Sample, files: readonly SampledFile[]): LakewardenError {
  const groups = groupBy(files, (file) => datasetOf(file).join('/'));
  const datasets = groups.flatMap((group) => {
    const path = datasetOf(group[0] as SampledFile);
    const rests = group.map((file) => file.path.slice(path.length));
    const depth = rests.some((rest) => rest.some(isKeyed)) ? 0 : Math.max(...rests.map((rest) => rest.length));
    const { kind } = group[0] as SampledFile;
    const unclear = kind === 'text' || group.some((file) => file.kind !== kind);
    const flags = [...(unclear ? ['--format', kind] : []), ...(depth > 0 ? partitionByFlag(depth) : [])];
    return path.length === 0 ? [] : [{ path, kind, flags }];
  });
  const all = [...datasets, ...sample.tables].sort((a, b) => (a.path.join('/') < b.path.join('/') ? -1 : 1));
  const alone = all.length === 1 && datasets.length === groups.length;
  const nameOf = alone ? () => name : siblingNamer(name);
  const commands = all.flatMap((each) =>
    'marks' in each
      ? addTableCommands(nameOf(each.path), below(root, each.path), each)
      : addFilesCommand(nameOf(each.path), below(root, each.path), each.kind, ...each.flags),
  );
  const count = `${sample.exhausted ? 'at least ' : ''}${all.length} dataset${all.length === 1 ? '' : 's'}`;
  const loose = datasets.length < groups.length ? ' and files of its own' : '';
  const lines = [
    alone
      ? `${root} holds no data of its own, but a folder below it does:${listed(commands)}`
      : `${root} holds ${count}${loose}. Add each as a table of its own:${listed(commands)}`,
  ];
  const couldBeOne = !alone && sample.tables.length === 0 && !files.some(({ path }) => path.some(isKeyed));
  if (couldBeOne && new Set(files.map(({ kind }) => kind)).size === 1) {
    const [depth = 0, ...others] = new Set(files.map(({ path }) => path.length));
    lines.push(
      others.length === 0
        ? `If they are the partitions of one table, name its keys:${listed([addCommand(name, root, ...partitionByFlag(depth))])}`
        : `If all the files are one table, with no partitions:${listed([addCommand(name, root, '--partition-by', '')])}`,
    );
  }
  return invalid(lines.join('\n'));
}

function unnamedKeys({ name, root }: Target, files: readonly SampledFile[]): LakewardenError {
  const { path } = files.reduce((a, b) => (b.path.length > a.path.length ? b : a));
  return invalid(
    `${root} has directories such as ${path.join('/')}, which give values but no partition keys. ` +
      `Name one key for each level:${listed([addCommand(name, root, ...partitionByFlag(path.length))])}`,
  );
}

/** The keys that most paths have. The repair reports the directories that differ. */
function commonKeys({ root, keys: given }: Target, paths: readonly Path[]): readonly NamedKey[] {
  const groups = groupBy(paths.map(keysIn), (keys) => JSON.stringify(keys).toLowerCase());
  const spellings = groups.sort((a, b) => b.length - a.length || (b[0]?.length ?? 0) - (a[0]?.length ?? 0));
  const [usual] = groupBy(spellings[0] ?? [], String).sort((a, b) => b.length - a.length);
  if (!given) return (usual?.[0] ?? []).map((name) => ({ name }));
  const fits = ([keys = []]: string[][]): boolean => given.every(({ name }, i) => sameKey(name, keys[i] ?? ''));
  if (spellings.some(fits)) return given;
  const [found, wanted] = [usual?.[0]?.join(', '), given.map(({ name }) => name).join(', ')];
  throw invalid(`The directories in ${root} have the partition keys ${found}, not ${wanted}`);
}

function formatOf({ name, root, format }: Target, files: readonly SampledFile[]): FileFormat {
  if (format) return format;
  const groups = groupBy(files, ({ kind }) => kind).map(([file]) => file as SampledFile);
  const usable = groups.flatMap(({ kind }) => (kind === 'avro' || kind === 'other' ? [] : [kind]));
  const [first] = usable;
  if (!first) throw invalid(`${root} holds Avro files. A table of plain files is Parquet, ORC, CSV, JSON or text`);
  if (groups.length === 1) return first;
  const examples = groups.map((file) => `${file.kind} (${[...file.path, file.name].join('/')})`).join(' and ');
  const commands = usable.map((kind) => addFilesCommand(name, root, kind, '--format', kind));
  throw invalid(`${root} mixes formats: ${examples}. Say which one is the table's:${listed(commands)}`);
}

function noData({ root, format }: Target, sample: Sample): LakewardenError {
  const [other] = sample.files;
  if (other) {
    const what = `${[...other.path, other.name].join('/')}${other.kind === 'other' ? '' : `, which is ${other.kind}`}`;
    const advice = format ? '' : '. If they are data, give --format';
    return invalid(`${root} holds no ${format ?? 'data'} files, only files such as ${what}${advice}`);
  }
  const links = sample.links.length > 0 ? `, and links such as ${sample.links[0]} are not followed` : '';
  return invalid(`${root} holds no data files${links}. To add it before it has any, give --format and --columns`);
}

/** Decides which single table a tree is, or refuses it with the commands that would work. */
export function chooseShape(target: Target, sample: Sample): Shape {
  const data = dataFiles(sample, target.format);
  const empty = data.length === 0 && sample.tables.length === 0;
  if (empty && (!target.format || sample.files.some(({ kind }) => kind !== 'other'))) throw noData(target, sample);
  const keyedPaths = (empty ? sample.leaves : data.map(({ path }) => path)).filter(([top = '']) => isKeyed(top));
  const keyed = keyedPaths.length > 0;
  if (sample.tables.length > 0) throw severalDatasets(target, sample, data);
  if (!keyed && data.some(({ path }) => path.length > 0)) {
    if (data.some(({ path }) => path.some(isKeyed))) throw severalDatasets(target, sample, data);
    if (!target.keys) {
      const named = data.some((file) => datasetOf(file).length > 0);
      throw named ? severalDatasets(target, sample, data) : unnamedKeys(target, data);
    }
  }

  const keys = keyed ? commonKeys(target, keyedPaths) : (target.keys ?? []);
  const valueOnly = !keyed && !empty && keys.length > 0;
  const inside = ({ path }: SampledFile): boolean =>
    valueOnly ? path.length >= keys.length : keys.every(({ name }, i) => sameKey(name, keysIn(path)[i] ?? ''));
  const files = data.filter(inside);
  if (files.length === 0 && !empty) {
    const depth = Math.max(...data.map(({ path }) => path.length));
    throw invalid(`${keys.length} partition keys were given, but the files in ${target.root} lie ${depth} levels deep`);
  }
  const strays = sample.files.filter((file) => inside(file) && !files.includes(file));
  return { format: formatOf(target, files), keys, valueOnly, files, strays };
}
