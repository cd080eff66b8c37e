import { z } from 'zod';
import type { Catalog } from '../../catalog/catalog.js';
import { PARTITIONED_FORMATS } from '../../formats/hive/scheme.js';
import type { Caller } from '../../model/caller.js';
import type { Entity, Table } from '../../model/entity.js';
import { conflict } from '../../model/errors.js';
import { formatName, leafOf, type Name } from '../../model/names.js';
import { whyUnmanaged } from '../../partitions/managed.js';
import { giveWay, pacer } from '../../support/pacing.js';
import { cutPage, decodePageToken, encodePageToken } from '../../support/page-token.js';

interface ListOptions {
  readonly search?: string;
  readonly exactFirst?: boolean;
  readonly managedPartitions?: boolean;
  readonly limit: number;
  readonly pageToken?: string;
}

/** A schema's id, a name in it, and with `exactFirst` which of the two passes over the schemas it was found in. */
const position = z.tuple([z.int(), z.string(), z.int().min(0).max(1).optional()]);
const SIFTED_AT_ONCE = 500;

/** `sales.ord` finds `orders` in a schema whose name ends in `sales`, and elsewhere only a name that holds all of it. */
function searchIn(schema: Entity, search: string): string {
  const cut = search.lastIndexOf('.');
  const qualifies = cut > 0 && formatName(schema.name).toLowerCase().endsWith(search.slice(0, cut).toLowerCase());
  return qualifies ? search.slice(cut + 1) : search;
}

async function* matchingTables(
  { entities }: Catalog,
  caller: Caller,
  scope: Name | undefined,
  { search, exactFirst, managedPartitions, limit, pageToken }: ListOptions,
): AsyncIterable<{ table: Table; pass: number }> {
  const top = scope && (await entities.resolveInUse(caller, scope, 'see'));
  const schemas = (await entities.containersBelow(caller, top)).filter(({ name }) => name.kind === 'schema');
  const [lastSchema, lastName, lastPass = 0] = pageToken === undefined ? [] : decodePageToken(pageToken, position);
  const passes = search && exactFirst ? [true, false] : [undefined];
  const steps = passes.flatMap((whole, pass) => schemas.map((schema) => ({ schema, whole, pass })));
  const start =
    lastSchema === undefined ? 0 : steps.findIndex(({ schema, pass }) => schema.id === lastSchema && pass === lastPass);
  if (start < 0) throw conflict('The schema that this page starts in is gone. List from the start');
  const batch = managedPartitions ? { formats: PARTITIONED_FORMATS, limit: SIFTED_AT_ONCE } : { limit: limit + 1 };
  const pause = pacer(caller.signal, giveWay);
  for (const [i, { schema, whole, pass }] of steps.slice(start).entries()) {
    const filter = { ...batch, search: search && searchIn(schema, search), whole };
    let after = i === 0 ? lastName : undefined;
    do {
      const tables = await entities.relationsIn(caller, schema, { ...filter, after });
      for (const table of tables) if (!managedPartitions || !whyUnmanaged(table)) yield { table, pass };
      after = tables[batch.limit - 1]?.name.path.at(-1);
      await pause();
    } while (after !== undefined);
  }
}

/** A page of the tables and views in a catalog or schema, or in all of them. */
export async function listTablePage(
  catalog: Catalog,
  caller: Caller,
  scope: Name | undefined,
  options: ListOptions,
): Promise<{ items: Table[]; nextPageToken: string | undefined }> {
  const found = [];
  for await (const each of matchingTables(catalog, caller, scope, options)) if (found.push(each) > options.limit) break;
  const page = cutPage(found, options.limit, ({ table, pass }) =>
    encodePageToken([table.parent.id, leafOf(table.name), ...(pass ? [pass] : [])]),
  );
  return { ...page, items: page.items.map(({ table }) => table) };
}
