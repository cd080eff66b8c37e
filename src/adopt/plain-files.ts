import { identityLayout } from '../formats/external.js';
import { HIVE_NULL_NAME, PAIMON_NULL_NAME } from '../formats/hive/names.js';
import { NULL_NAME_PROPERTY, schemeOf, VALUE_ONLY_PROPERTY } from '../formats/hive/scheme.js';
import type { Field, TableLayout } from '../model/columns.js';
import type { Properties } from '../model/properties.js';
import type { Skipped } from '../partitions/repair/scan.js';
import { findColumns } from './columns.js';
import { filesQuery } from './duckdb.js';
import { folderHints } from './engine-hints.js';
import { named } from './file-columns.js';
import type { Folder, Source } from './folder.js';
import { KeyEvidence, scanKeys } from './keys.js';
import { sampleTree } from './sample.js';
import { chooseShape, type Target } from './shape.js';

/** What a folder turned out to be. */
export interface Finding {
  readonly format: string;
  readonly layout: TableLayout;
  readonly properties: Properties;
  readonly comment?: string;
  /** The number of partition directories, for a partitioned table of plain files. */
  readonly partitions?: number;
  readonly skipped: readonly Skipped[];
  readonly warnings: readonly string[];
  readonly duckdb?: string;
  /** It is known to hold no data files. */
  readonly isEmpty?: boolean;
}

/** A key that is among the columns keeps its place, and the others come last. */
export function layoutOf(columns: readonly Field[], keys: readonly Pick<Field, 'name' | 'type'>[]): TableLayout {
  const all = [
    ...columns.map((column) => ({ ...column, type: named(keys, column.name)?.type ?? column.type })),
    ...keys.filter(({ name }) => !named(columns, name)).map(({ name, type }) => ({ name, type, nullable: true })),
  ];
  return identityLayout(
    all,
    keys.map(({ name }) => named(all, name)?.name ?? name),
  );
}

/** Infers a format table from a sample of its files and the names of all its partition directories. */
export async function inspectPlainFiles(
  source: Source,
  target: Target,
  top: Folder,
  columnsOf = findColumns,
): Promise<Finding> {
  const sample = await sampleTree(source, target.root, top);
  const shape = chooseShape(target, sample);
  const inFiles = await columnsOf(source, target, shape);
  const found = {
    ...inFiles.properties,
    ...folderHints(shape),
    ...(shape.valueOnly ? { [VALUE_ONLY_PROPERTY]: 'true' } : {}),
  };

  const stated = shape.keys.map(({ name, type }) => ({ name, type: type ?? named(target.columns, name)?.type }));
  // A key whose type is still to be inferred is scanned as text, so that no directory is skipped for not fitting it.
  const open = stated.map(({ name, type }) => ({ name, type: type ?? 'string', nullable: true }));
  const scheme = schemeOf(layoutOf([], open), { ...found, ...target.properties });
  const typed = shape.format === 'parquet' ? inFiles.fields : undefined;
  const evidence = stated.map(({ name }) => new KeyEvidence(named(typed, name)?.type));
  const scan = await scanKeys(source, target.root, scheme, evidence);
  const keys = evidence.map((each, i) => {
    const { name = '', type = each.type } = stated[i] ?? {};
    const hasMisfits = open[i]?.type !== 'string' && scan.skipped.some(({ path }) => path.split('/').length === i + 1);
    return { name, type, nullable: true, evidence: each, hasMisfits };
  });

  const nullNames = new Set(evidence.flatMap((each) => [...each.nullNames]));
  const nullName = [HIVE_NULL_NAME, PAIMON_NULL_NAME].find((name) => nullNames.has(name)) ?? HIVE_NULL_NAME;
  const properties = { ...found, ...(keys.length > 0 ? { [NULL_NAME_PROPERTY]: nullName } : {}), ...target.properties };
  const strays = shape.strays.map(({ path, name }) => ({
    path: [...path, name].join('/'),
    reason: `Not a ${shape.format} file`,
  }));
  const links = sample.links
    .filter((path) => path.split('/').length > keys.length)
    .map((path) => ({ path, reason: 'A symbolic link, which is never followed' }));
  const deeper = shape.files.find(({ path }) => path.length > keys.length);
  const nested = `Some files lie in folders of their own, such as ${deeper?.path.join('/')}. Not every engine looks there`;
  return {
    format: shape.format,
    layout: layoutOf(target.columns ?? inFiles.fields, keys),
    properties,
    partitions: keys.length > 0 ? scan.partitions : undefined,
    skipped: [...scan.skipped, ...strays, ...links],
    warnings: [...inFiles.warnings, ...scan.warnings, ...(deeper ? [nested] : [])],
    isEmpty: shape.files.length === 0 && !sample.exhausted,
    duckdb: filesQuery({ ...target, shape, keys, inFiles, properties, hiddenFiles: sample.hiddenFiles }),
  };
}
