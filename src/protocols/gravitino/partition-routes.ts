import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Catalog } from '../../catalog/catalog.js';
import { isNullLiteral } from '../../catalog/layout-rules.js';
import type { Expression } from '../../model/columns.js';
import { invalid, notFound, unsupported } from '../../model/errors.js';
import { type ManagedTable, requireManaged } from '../../partitions/managed.js';
import type { Partition, PartitionSpec, Partitions } from '../../partitions/types.js';
import { defined } from '../../support/defined.js';
import { optional, orElse, propertiesSchema } from '../../support/validate.js';
import { param, queryFlag, readBody } from '../request.js';
import { expressionSchema, fieldNameSchema, NULL_LITERAL, typeToWire } from './column-types.js';
import { TABLE, tableOf } from './names.js';
import { anyCase, ok } from './wire.js';

const PAGE_SIZE = 10_000;
/** These routes have no pages, and a reply is held in memory whole. */
const MAX_NAMES = 1_000_000;
const MAX_DETAILS = 100_000;

const partitionSchema = z.object({
  type: anyCase(['identity', 'range', 'list']),
  fieldNames: orElse(z.array(fieldNameSchema), []),
  values: orElse(z.array(expressionSchema), []),
  properties: optional(propertiesSchema),
});
const addSchema = z.strictObject({ partitions: z.array(partitionSchema).length(1, 'must hold exactly one partition') });

function specOf({ type, fieldNames, values, properties = {} }: z.output<typeof partitionSchema>): PartitionSpec {
  if (type !== 'identity') throw invalid(`A format table has identity partitions, not ${type} partitions`);
  if (fieldNames.length !== values.length) throw invalid('A partition needs one value for each of its fieldNames');
  const [property] = Object.keys(properties);
  if (property)
    throw invalid(`A partition has no properties to set, such as ${property}. Its values give its directory`);
  const pairs = values.map((value, i): [string, string | null] => {
    if (value.type !== 'literal') throw invalid('The values of a partition must be literals');
    return [fieldNames[i]?.join('.') ?? '', isNullLiteral(value) ? null : value.value];
  });
  const spec = Object.fromEntries(pairs);
  if (Object.keys(spec).length < pairs.length) throw invalid('The fieldNames of a partition must differ');
  return spec;
}

/** The statistics go by the names that Hive gives them. */
function partitionToWire(
  { scheme: { keys } }: ManagedTable,
  { name, values, location, format, properties, statistics }: Partition,
): object {
  const literals = keys.map(({ type }, i): Expression => {
    const value = values[i] ?? null;
    return value === null ? NULL_LITERAL : { type: 'literal', dataType: typeToWire(type), value };
  });
  return {
    type: 'identity',
    name,
    fieldNames: keys.map((key) => [key.name]),
    values: literals,
    properties: {
      ...properties,
      ...defined({
        location,
        format,
        numFiles: statistics.files?.toString(),
        totalSize: statistics.bytes?.toString(),
        numRows: statistics.rows?.toString(),
      }),
    },
  };
}

export function addPartitionRoutes(app: FastifyInstance, { entities }: Catalog, partitions: Partitions): void {
  const resolve = async (request: FastifyRequest): Promise<ManagedTable> =>
    requireManaged(await entities.resolveTable(request.caller, tableOf(request), 'read'));

  const listAll = async <T>(request: FastifyRequest, max: number, map: (partition: Partition) => T): Promise<T[]> => {
    const all: T[] = [];
    for (let pageToken: string | undefined; all.length < max; ) {
      const page = await partitions.list(request.caller, tableOf(request), {
        limit: PAGE_SIZE,
        pageToken,
        allowChanges: true,
      });
      all.push(...page.partitions.map(map));
      if (page.nextPageToken === null) return all;
      pageToken = page.nextPageToken;
    }
    throw invalid(`The table has more than ${max} partitions. Page through them with sys.list_format_table_partitions`);
  };

  app.get(`${TABLE}/partitions`, async (request) => {
    if (!queryFlag(request, 'details')) return ok({ names: await listAll(request, MAX_NAMES, ({ name }) => name) });
    const table = await resolve(request);
    return ok({ partitions: await listAll(request, MAX_DETAILS, (partition) => partitionToWire(table, partition)) });
  });

  app.get(`${TABLE}/partitions/:partition`, async (request) => {
    const [table, name] = [await resolve(request), param(request, 'partition')];
    const [partition] = await partitions.get(request.caller, table.name, [name]);
    if (!partition) throw notFound('partition', name);
    return ok({ partition: partitionToWire(table, partition) });
  });

  app.post(`${TABLE}/partitions`, async (request) => {
    const table = await resolve(request);
    const specs = readBody(request, addSchema).partitions.map(specOf);
    await partitions.add(request.caller, table.name, specs);
    const added = await partitions.get(request.caller, table.name, specs);
    return ok({ partitions: added.map((partition) => partitionToWire(table, partition)) });
  });

  app.delete(`${TABLE}/partitions/:partition`, async (request) => {
    if (queryFlag(request, 'purge')) {
      throw unsupported('A partition cannot be purged. Drop it without purge, which leaves its files');
    }
    const name = param(request, 'partition');
    const { dropped } = await partitions.drop(request.caller, tableOf(request), [name], { ifExists: true });
    return ok({ dropped: dropped.length > 0 });
  });
}
