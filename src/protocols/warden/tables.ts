import { z } from 'zod';
import type { Catalog } from '../../catalog/catalog.js';
import { checkLayout } from '../../catalog/layout-rules.js';
import type { TableChanges } from '../../catalog/tables.js';
import { QUOTA_PROPERTY } from '../../catalog/usage/quota-rules.js';
import { catalogEndpoints as api } from '../../client/endpoints/catalog.js';
import { toTime } from '../../client/fields.js';
import { definitionOf } from '../../formats/iceberg/definition.js';
import { ICEBERG } from '../../formats/iceberg/kinds.js';
import { alterTable } from '../../iceberg/alter.js';
import type { Iceberg } from '../../iceberg/iceberg.js';
import type { Caller } from '../../model/caller.js';
import { parseColumns, parseKeys } from '../../model/column-text.js';
import type { Partitioning } from '../../model/columns.js';
import type { Table } from '../../model/entity.js';
import { invalid } from '../../model/errors.js';
import { type Name, parseName } from '../../model/names.js';
import type { Properties } from '../../model/properties.js';
import { cutPage, decodePageToken, encodePageToken } from '../../support/page-token.js';
import { changeProperties, dropToWire, idFromWire, sizeToWire, summaryToWire, tableToWire } from './entity-wire.js';
import { createOrShow } from './if-not-exists.js';
import { checkSafetyProperties } from './safety-properties.js';
import { tableActions } from './table-actions.js';
import { listTablePage } from './table-list.js';
import type { Warden } from './warden.js';

function scopeOf({ catalog, schema }: { catalog?: string; schema?: string }): Name | undefined {
  if (catalog !== undefined && schema !== undefined) throw invalid('Give a catalog or a schema, not both');
  if (schema !== undefined) return parseName('schema', schema);
  return catalog === undefined ? undefined : parseName('catalog', catalog);
}

function checkProperties(properties: Properties = {}): void {
  checkSafetyProperties(properties);
  const field = ['location', 'format'].find((key) => Object.hasOwn(properties, key));
  if (field) throw invalid(`${field} is an option of its own, not a property`);
  if (Object.hasOwn(properties, QUOTA_PROPERTY)) {
    throw invalid(`${QUOTA_PROPERTY} is a property of a catalog or a schema, not of a table`);
  }
}

function parsePartitioning(text: string): Partitioning[] {
  return parseKeys(text).map(({ name, type }) => {
    if (type) throw invalid(`Give the type of the partition key '${name}' among the columns, and here only its name`);
    return { strategy: 'identity', fieldName: [name] };
  });
}

/** Tables and views share their names, so a name is enough. */
export async function relationName({ entities }: Catalog, caller: Caller, text: string): Promise<Name> {
  const view = parseName('view', text);
  // Whatever is wrong with the name, resolving it as a table will say.
  return (await entities.resolve(caller, view, 'read').catch(() => undefined)) ? view : parseName('table', text);
}

export function handleTables(warden: Warden, catalog: Catalog, iceberg: Iceberg): void {
  const { tables, drops, dropped } = catalog;

  warden.handle(api.listTables, async (input, caller) => {
    const page = await listTablePage(catalog, caller, scopeOf(input), input);
    const sizes = await tables.sizes(page.items);
    const items = page.items.map((table) => ({ ...summaryToWire(table), size: sizeToWire(sizes.get(table.id)) }));
    return { ...page, items };
  });

  warden.handle(api.createTable, async ({ name: text, columns, partitionBy = '', ifNotExists, ...rest }, caller) => {
    checkProperties(rest.properties);
    const fields = columns === undefined ? [] : parseColumns(columns);
    const name = parseName('table', text);
    const create = async (): Promise<Table> => {
      if (rest.format.trim().toLowerCase() === ICEBERG) {
        const properties = { ...rest.properties, ...(rest.comment !== undefined && { comment: rest.comment }) };
        return (await iceberg.create(caller, name, definitionOf(fields, partitionBy, properties), rest.location))
          .entity;
      }
      const layout = { columns: fields, partitioning: parsePartitioning(partitionBy) };
      checkLayout(layout);
      return tables.create(caller, { name, layout, ...rest });
    };
    return createOrShow(
      ifNotExists,
      async () => tableToWire(catalog, caller, await create()),
      async () => tableToWire(catalog, caller, await catalog.entities.resolveTable(caller, name, 'read')),
    );
  });

  warden.handle(api.getTable, async ({ name }, caller) => {
    const table = await tables.load(caller, await relationName(catalog, caller, name));
    const size = sizeToWire((await tables.sizes([table])).get(table.id));
    return { ...(await tableToWire(catalog, caller, table)), size };
  });

  warden.handle(api.getTableActions, async ({ name: text, id }, caller) => {
    const name = await relationName(catalog, caller, text);
    const table = await catalog.entities.resolveTable(caller, name, 'read', { id: idFromWire(id) });
    return tableActions(catalog, caller, table);
  });

  warden.handle(api.alterTable, async ({ name: text, id, newName, set, unset, comment, location }, caller) => {
    checkProperties(set);
    const name = await relationName(catalog, caller, text);
    const changesMore = [...Object.keys(set ?? {}), ...(unset ?? []), comment, location].some(
      (each) => each !== undefined,
    );
    const table = await catalog.entities.resolveTable(caller, name, 'write', { id: idFromWire(id) });
    if (table.format === ICEBERG && name.kind === 'table' && changesMore) {
      if (newName !== undefined)
        throw invalid('Rename an Iceberg table and change it in two steps, since each is a commit of its own');
      return tableToWire(catalog, caller, await alterTable(iceberg, caller, table, { set, unset, comment, location }));
    }
    const change = ({ properties }: Table): TableChanges => ({
      name: newName === undefined ? undefined : parseName(name.kind, newName, name),
      properties: changeProperties(properties, set, unset),
      comment,
      location,
    });
    return tableToWire(catalog, caller, await tables.alter(caller, name, change, { id: idFromWire(id) }));
  });

  warden.handle(api.dropTable, async ({ name, id, ...options }, caller) =>
    dropToWire(
      catalog,
      caller,
      await drops.drop(caller, await relationName(catalog, caller, name), {
        ...options,
        id: idFromWire(id),
        evenMirror: true,
      }),
    ),
  );

  for (const [endpoint, wanted] of [
    [api.protectTable, true],
    [api.unprotectTable, false],
  ] as const) {
    warden.handle(endpoint, async ({ name: text, id }, caller) => {
      const name = await relationName(catalog, caller, text);
      return tableToWire(catalog, caller, await drops.setProtected(caller, name, wanted, { id: idFromWire(id) }));
    });
  }

  warden.handle(api.listDroppedTables, async ({ name, actions, limit, pageToken, ...scope }, caller) => {
    const within = name === undefined ? scopeOf(scope) : parseName('table', name);
    const after = pageToken === undefined ? undefined : decodePageToken(pageToken, z.tuple([z.int(), z.int()]));
    const paused = actions && (await catalog.pause.reason()) !== undefined;
    const found = [];
    for await (const { table, droppedBy, droppedAt, restorableUntil } of dropped.list(caller, within, after)) {
      const times = { droppedAt: toTime(droppedAt), restorableUntil: toTime(restorableUntil) };
      const outlook = actions ? { ...(await dropped.foresee(caller, table)), paused } : undefined;
      if (found.push({ ...summaryToWire(table), droppedBy, ...times, ...outlook }) > (limit ?? Infinity)) break;
    }
    return cutPage(found, limit, (last) => encodePageToken([Date.parse(last.droppedAt), Number(last.id)]));
  });

  warden.handle(api.undropTable, async (input, caller) => {
    const name = parseName('table', input.name);
    const as = input.as === undefined ? undefined : parseName('table', input.as, name);
    return tableToWire(catalog, caller, await dropped.undrop(caller, name, { as, id: idFromWire(input.id) }));
  });
}
