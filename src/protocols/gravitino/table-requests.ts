import { z } from 'zod';
import { checkLayout } from '../../catalog/layout-rules.js';
import { applyLayoutUpdates } from '../../catalog/layout-updates.js';
import type { NewTable } from '../../catalog/table-creation.js';
import type { TableChanges } from '../../catalog/tables.js';
import type { Table } from '../../model/entity.js';
import { invalid, unsupported } from '../../model/errors.js';
import { formatName, leafOf, type Name } from '../../model/names.js';
import { isTrue, nonBlank, type Properties, without } from '../../model/properties.js';
import { optional } from '../../support/validate.js';
import { splitLevels } from '../levels.js';
import { createShape } from './entities.js';
import { layoutShape } from './layout.js';
import { layoutUpdateSchemas } from './layout-updates.js';
import {
  applyCommonUpdates,
  checkReserved,
  commentUpdateSchema,
  propertyUpdateSchemas,
  renameSchema,
  updatesSchema,
} from './updates.js';

const CREATION_MODE = 'lance.creation-mode';
const REGISTER = 'lance.register';
const creationModes: Record<string, NewTable['ifExists']> = { CREATE: 'fail', EXIST_OK: 'keep', OVERWRITE: 'replace' };

export const createTableSchema = z.strictObject({ ...createShape, ...layoutShape });

const commonUpdateSchemas = [
  renameSchema.extend({ newSchemaName: optional(z.string()) }),
  commentUpdateSchema,
  ...propertyUpdateSchemas,
] as const;
export const tableUpdatesSchema = updatesSchema(
  z.discriminatedUnion('@type', [...commonUpdateSchemas, ...layoutUpdateSchemas]),
);
type TableUpdate = z.output<typeof tableUpdatesSchema>[number];

const layoutUpdateTypes = new Set<string>(layoutUpdateSchemas.map(({ shape }) => shape['@type'].value));

function isLayoutUpdate(change: TableUpdate): change is z.output<(typeof layoutUpdateSchemas)[number]> {
  return layoutUpdateTypes.has(change['@type']);
}

function readCreationMode(text = 'CREATE'): NewTable['ifExists'] {
  const mode = creationModes[text.trim().toUpperCase()];
  if (!mode) throw invalid(`The property ${CREATION_MODE} must be CREATE, EXIST_OK or OVERWRITE, not '${text}'`);
  return mode;
}

/** The mode is an instruction, and is not stored: a copy of a table's properties must not overwrite another table. */
function lanceOptions(given: Properties): Partial<NewTable> {
  const ifExists = readCreationMode(given[CREATION_MODE]);
  const properties = without(given, CREATION_MODE);
  if (!isTrue(given[REGISTER])) return { properties, ifExists, replacedFiles: 'purge' };
  if (ifExists === 'keep') throw invalid(`${CREATION_MODE}=EXIST_OK cannot be used with ${REGISTER}=true`);
  // The files were someone's before they were the catalog's, so a drop must leave them.
  return { properties: { ...properties, external: 'true' }, ifExists, existingData: true };
}

/** `format` and `location` are properties on the wire, and fields of their own in the catalog. */
export function newTable(name: Name, body: z.output<typeof createTableSchema>): NewTable {
  const { name: _, comment, properties: given, ...layout } = body;
  checkReserved('table', Object.keys(given));
  checkLayout(layout);
  const format = nonBlank(given.format)?.trim().toLowerCase();
  if (!format) throw invalid("The table property 'format' is required, such as lance or parquet");
  if (format === 'iceberg') throw unsupported('Create an Iceberg table through the Iceberg REST API, at /iceberg');
  const properties = without(given, 'format', 'location');
  const table = { name, format, comment, layout, properties, location: nonBlank(given.location) };
  if (format === 'lance') return { ...table, ...lanceOptions(properties) };
  const misplaced = [CREATION_MODE, REGISTER].find((key) => key in given);
  if (misplaced) throw invalid(`The property ${misplaced} is for Lance tables, and this one has the format ${format}`);
  return table;
}

export function tableChanges(table: Table, updates: readonly TableUpdate[]): TableChanges {
  if (table.format === 'iceberg') {
    throw unsupported(`Change the Iceberg table ${formatName(table.name)} through the Iceberg REST API, at /iceberg`);
  }
  const common = updates.filter((change) => !isLayoutUpdate(change));
  const shown = { ...table.properties, format: table.format, location: table.location };
  const { newName = leafOf(table.name), comment, properties } = applyCommonUpdates('table', shown, common);
  if (properties.format?.trim().toLowerCase() !== table.format) throw invalid('The property format is immutable');
  const location = nonBlank(properties.location);
  if (!location) throw invalid("A table's location can be changed, but not removed");

  const schema = common.flatMap((change) => (change['@type'] === 'rename' ? (change.newSchemaName ?? []) : [])).at(-1);
  const { path } = table.name;
  const above = schema === undefined ? path.slice(0, -1) : [...path.slice(0, 2), ...splitLevels(schema)];
  return {
    name: { kind: 'table', path: [...above, newName] },
    comment,
    location,
    properties: without(properties, 'format', 'location'),
    layout: applyLayoutUpdates(table.layout, updates.filter(isLayoutUpdate)),
  };
}
