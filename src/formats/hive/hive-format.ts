import type { Table } from '../../model/entity.js';
import { invalid } from '../../model/errors.js';
import type { HiveTable } from '../../thrift/structs.js';
import type { TableFormat } from '../table-format.js';

/** The format of Hive's views, and of tables whose files only their serde understands, such as Avro or Hudi's. */
export const HIVE = 'hive';

/** A table as its client sent it, less what the record holds itself: its name, its location and its properties. */
export type HiveDefinition = Omit<HiveTable, 'tableName' | 'dbName'>;

/** Undefined for a table that was not made through the Metastore protocol. */
export function definitionOf({ data }: Pick<Table, 'data'>): HiveDefinition | undefined {
  return data.hive as HiveDefinition | undefined;
}

/** Another table's location, at which Hive clients find this one too. */
export function sharedLocationOf({ data }: Pick<Table, 'data'>): { location: string; resolved: string } | undefined {
  return data.shared as { location: string; resolved: string } | undefined;
}

/** `files` is the format of plain files, whose rules for partition keys and directories these tables share. */
export function hiveFormat(files: Omit<TableFormat, 'name'>): TableFormat {
  return {
    ...files,
    name: HIVE,
    check(draft) {
      if (definitionOf(draft)) return files.check?.(draft);
      throw invalid('A table of the format hive is created by an engine, through the Hive Metastore protocol');
    },
  };
}
