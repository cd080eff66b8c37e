// A Hive client changes a table by sending all of it back. What it changed is the difference from what it was shown.
import { isDeepStrictEqual } from 'node:util';
import type { TableLayout } from '../../model/columns.js';
import type { Table } from '../../model/entity.js';
import { invalid, unsupported } from '../../model/errors.js';
import { normalizeLocation } from '../../model/location.js';
import { formatName } from '../../model/names.js';
import { type Properties, without } from '../../model/properties.js';
import type { HiveTable } from '../../thrift/structs.js';
import type { TableParts } from '../table-format.js';
import { fromHiveTable, type HiveRecord } from './from-hive.js';
import { definitionOf, HIVE, sharedLocationOf } from './hive-format.js';
import { sameKey } from './scheme.js';
import { toHiveTable } from './to-hive.js';

interface HiveChanges extends TableParts {
  readonly comment: string | null;
  readonly location?: string;
}

/** Leaves alone what the client was not shown. */
export function applyDifference(properties: Properties, shown: Properties, sent: Properties): Properties {
  const removed = Object.keys(shown).filter((key) => !Object.hasOwn(sent, key));
  const changed = Object.entries(sent).filter(([key, value]) => shown[key] !== value);
  return { ...without(properties, ...removed), ...Object.fromEntries(changed) };
}

/** Hive's types are coarser than ours, so a column whose type comes back as it was shown keeps its own. */
function mergeLayout(own: TableLayout, shown: TableLayout, sent: TableLayout): TableLayout {
  if (isDeepStrictEqual(shown, sent)) return own;
  const columns = sent.columns.map((column) => {
    const [kept, before] = [own, shown].map((layout) => layout.columns.find(({ name }) => sameKey(name, column.name)));
    return kept && isDeepStrictEqual(before?.type, column.type) ? { ...kept, comment: column.comment } : column;
  });
  return { ...own, columns, partitioning: sent.partitioning };
}

function readerSettings({ sd, parameters }: HiveTable): unknown {
  const options = without(sd?.serdeInfo?.parameters ?? {}, 'path', 'serialization.format');
  return [sd?.serdeInfo?.serializationLib, sd?.inputFormat, options, parameters?.['skip.header.line.count']];
}

function checkSameKind(table: Table, shown: HiveRecord, sent: HiveRecord): void {
  const name = formatName(table.name);
  if (sent.kind !== shown.kind) throw invalid(`${name} is a ${shown.kind}, and cannot become a ${sent.kind}`);
  if (sent.format !== shown.format && table.format !== HIVE) {
    throw unsupported(`The format of ${name} cannot change from ${table.format}. Create a new table`);
  }
}

/**
 * For any table or view but Iceberg's. In a rename, Spark points a managed table at the folder to which Hive would
 * move its files. Nothing is moved here, so the location that comes with a rename does not count.
 */
export function changesFromHive(table: Table, sentTable: HiveTable, renamed: boolean): HiveChanges {
  const shownTable = toHiveTable(table, sentTable.dbName);
  const [shown, sent] = [fromHiveTable(shownTable), fromHiveTable(sentTable)];
  checkSameKind(table, shown, sent);
  const madeByHive = definitionOf(table) !== undefined;
  if (!madeByHive && !isDeepStrictEqual(readerSettings(shownTable), readerSettings(sentTable))) {
    throw unsupported(
      `The serde of ${formatName(table.name)} follows from its format and properties. Change those, with: lakewarden table alter`,
    );
  }
  const moved =
    !renamed &&
    sent.location &&
    normalizeLocation(sent.location) !== normalizeLocation(shown.location ?? table.location);
  if (moved && sharedLocationOf(table)) {
    throw unsupported(
      `${formatName(table.name)} shares its location with another table. Create it again at the new one`,
    );
  }
  return {
    comment: sent.comment ?? null,
    properties: applyDifference(table.properties, shown.properties, sent.properties),
    layout: table.format === 'delta' ? undefined : mergeLayout(table.layout, shown.layout, sent.layout),
    data: madeByHive ? { ...table.data, ...sent.data } : undefined,
    location: moved ? sent.location : undefined,
  };
}
