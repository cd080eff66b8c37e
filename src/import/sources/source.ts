import type { TableDefinition } from '../../client/endpoints/import.js';
import type { Properties } from '../../model/properties.js';
import type { HivePartition } from '../../thrift/structs.js';

export type Levels = readonly string[];

/** Another catalog, which is only ever read. One that cannot be reached throws `unavailable`. */
export interface SourceCatalog {
  schemas(): Promise<Levels[]>;
  /** Its location is among the properties. */
  schema(schema: Levels): Promise<{ comment?: string; properties: Properties }>;
  /** The names of its tables and views. */
  names(schema: Levels): Promise<readonly string[]>;
  table(schema: Levels, name: string): Promise<TableDefinition>;
  /** Some at a time. Only a Metastore and Glue have any. */
  partitions?(schema: Levels, name: string): AsyncIterable<readonly HivePartition[]>;
  /** Where counting is cheaper than reading. */
  countPartitions?(schema: Levels, name: string): Promise<number>;
  close(): Promise<void> | void;
}

/** Iceberg's catalogs keep a namespace's comment among its properties. */
export function splitComment({ comment, ...properties }: Properties): { comment?: string; properties: Properties } {
  return { comment, properties };
}
