// Gives field ids to the columns of Parquet files that were written without them, and later added to a table.
import { z } from 'zod';
import type { Properties } from '../../../model/properties.js';
import { parseJson } from '../../../support/json.js';
import { optional, validate } from '../../../support/validate.js';
import type { ParquetColumn, ParquetLayout } from '../../parquet/layout.js';

export const NAME_MAPPING = 'schema.name-mapping.default';

export interface MappedField {
  readonly 'field-id'?: number;
  readonly names: readonly string[];
  readonly fields?: readonly MappedField[];
}

const mappingShape: z.ZodType<readonly MappedField[]> = z.array(
  z.object({
    'field-id': optional(z.int()),
    names: z.array(z.string()).default([]),
    fields: optional(z.lazy(() => mappingShape)),
  }),
);

export function nameMappingOf(properties: Properties): readonly MappedField[] | undefined {
  const text = properties[NAME_MAPPING];
  const what = `property ${NAME_MAPPING}`;
  return text === undefined ? undefined : validate(mappingShape, parseJson(text, `The ${what}`), what);
}

export function hasFieldIds(columns: readonly ParquetColumn[]): boolean {
  return columns.some((column) => column.id !== undefined || (column.kind !== 'leaf' && hasFieldIds(column.children)));
}

/** What a mapping calls the children of a list and a map, whatever a file calls them. */
const childNames = { struct: [], list: ['element'], map: ['key', 'value'] } as const;

function mapColumn(column: ParquetColumn, name: string, mapping: readonly MappedField[]): ParquetColumn {
  const { 'field-id': id, fields = [] } = mapping.find(({ names }) => names.includes(name)) ?? {};
  if (column.kind === 'leaf') return { ...column, id };
  const names: readonly string[] = childNames[column.kind];
  return {
    ...column,
    id,
    children: column.children.map((child, i) => mapColumn(child, names[i] ?? child.name, fields)),
  };
}

/** As in Iceberg's readers, the mapping applies only to a file that has no ids at all. */
export function withMappedIds(layout: ParquetLayout, mapping: readonly MappedField[] | undefined): ParquetLayout {
  if (!mapping || hasFieldIds(layout.columns)) return layout;
  return { ...layout, columns: layout.columns.map((column) => mapColumn(column, column.name, mapping)) };
}
