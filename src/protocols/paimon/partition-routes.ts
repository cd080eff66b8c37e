import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Catalog } from '../../catalog/catalog.js';
import { escapePart, HIVE_NULL_NAME, isNullName, splitSegment } from '../../formats/hive/names.js';
import type { PartitionScheme } from '../../formats/hive/scheme.js';
import { hasType } from '../../model/errors.js';
import { type ManagedTable, requireManaged } from '../../partitions/managed.js';
import type { Partition, Partitions } from '../../partitions/types.js';
import { optional, orElse } from '../../support/validate.js';
import { queryText, readBody } from '../request.js';
import { filterToWhere } from './filter.js';
import { TABLE, tableOf } from './names.js';
import { pageSize, parsePattern } from './paging.js';
import { VISIBLE } from './table-routes.js';

const UNKNOWN = -1;

const specSchema = z.record(z.string(), z.string().nullable());
const specsSchema = z.array(specSchema);
const countSchema = orElse(z.int(), UNKNOWN).transform((count) => (count < 0 ? null : count));

const statisticsSchema = z
  .object({
    spec: specSchema,
    recordCount: countSchema,
    fileSizeInBytes: countSchema,
    fileCount: countSchema,
    lastFileCreationTime: countSchema,
  })
  .transform(({ spec, recordCount, fileSizeInBytes, fileCount, lastFileCreationTime }) => ({
    spec,
    rows: recordCount,
    bytes: fileSizeInBytes,
    files: fileCount,
    lastFileAt: lastFileCreationTime,
  }));

const createSchema = z.object({
  partitionSpecs: specsSchema,
  ignoreIfExists: orElse(z.boolean(), true),
  partitionStatistics: optional(z.array(statisticsSchema)),
  replaceStatistics: optional(z.boolean()),
});
const dropSchema = z.object({ partitionSpecs: specsSchema, ignoreIfNotExists: orElse(z.boolean(), true) });
const namesSchema = z.object({ specs: specsSchema.max(10_000) });
const filterSchema = z.object({
  filter: optional(z.string()),
  partitionNamePattern: optional(z.string()),
  maxResults: optional(z.number()),
  pageToken: optional(z.string()),
});

type ListRequest = Omit<Partial<z.output<typeof filterSchema>>, 'maxResults'> & { maxResults?: number | string };

function partitionToWire({ keys, nullName }: PartitionScheme, partition: Partition): object {
  const { values, statistics, done, createdAt, directory, location } = partition;
  return {
    spec: Object.fromEntries(keys.map(({ name }, i) => [name, values[i] ?? nullName])),
    recordCount: statistics.rows ?? UNKNOWN,
    fileSizeInBytes: statistics.bytes ?? UNKNOWN,
    fileCount: statistics.files ?? UNKNOWN,
    lastFileCreationTime: statistics.lastFileAt ?? UNKNOWN,
    totalBuckets: UNKNOWN,
    done,
    createdAt,
    options: directory === undefined ? { path: location } : undefined,
  };
}

/** In the catalog's names, null is always spelled as in Hive. */
function withHiveNulls({ nullName }: PartitionScheme, name: string): string {
  const respell = (segment: string): string => {
    const pair = splitSegment(segment);
    return pair && isNullName(pair.value, nullName) ? `${escapePart(pair.key)}=${HIVE_NULL_NAME}` : segment;
  };
  return name.split('/').map(respell).join('/');
}

export function addPartitionRoutes(app: FastifyInstance, { entities }: Catalog, partitions: Partitions): void {
  const resolve = async (request: FastifyRequest): Promise<ManagedTable> =>
    requireManaged(await entities.resolveTable(request.caller, tableOf(request), 'read', VISIBLE));

  const list = async (request: FastifyRequest, asked: ListRequest): Promise<object> => {
    const { name, scheme } = await resolve(request);
    const pattern = parsePattern(asked.partitionNamePattern);
    const namePrefix = withHiveNulls(scheme, pattern.text);
    const limit = pageSize(asked.maxResults);
    const where = asked.filter === undefined ? undefined : filterToWhere(scheme, asked.filter);
    const options = { where, namePrefix, limit, pageToken: asked.pageToken || undefined, allowChanges: true };
    const page = pattern.whole
      ? {
          partitions: await partitions.get(request.caller, name, [namePrefix]).catch(noneIfNoName),
          nextPageToken: null,
        }
      : await partitions.list(request.caller, name, options);
    return { ...page, partitions: page.partitions.map((partition) => partitionToWire(scheme, partition)) };
  };

  app.get(`${TABLE}/partitions`, (request) =>
    list(request, {
      partitionNamePattern: queryText(request, 'partitionNamePattern'),
      maxResults: queryText(request, 'maxResults'),
      pageToken: queryText(request, 'pageToken'),
    }),
  );

  app.post(`${TABLE}/partitions/list-by-filter`, async (request) => list(request, readBody(request, filterSchema)));

  app.post(`${TABLE}/partitions/list-by-names`, async (request) => {
    const { specs } = readBody(request, namesSchema);
    const { name, scheme } = await resolve(request);
    const found = await partitions.get(request.caller, name, specs);
    return { partitions: found.map((partition) => partitionToWire(scheme, partition)), nextPageToken: null };
  });

  app.post(`${TABLE}/partitions`, async (request) => {
    const { partitionSpecs, ignoreIfExists, partitionStatistics, replaceStatistics } = readBody(request, createSchema);
    const options = { ifNotExists: ignoreIfExists, statistics: partitionStatistics, replaceStatistics };
    return partitions.add(request.caller, (await resolve(request)).name, partitionSpecs, options);
  });

  app.post(`${TABLE}/partitions/mark`, async (request) => {
    await partitions.markDone(request.caller, (await resolve(request)).name, readBody(request, namesSchema).specs);
    return {};
  });

  app.post(`${TABLE}/partitions/drop`, async (request) => {
    const { partitionSpecs, ignoreIfNotExists } = readBody(request, dropSchema);
    return partitions.drop(request.caller, (await resolve(request)).name, partitionSpecs, {
      ifExists: ignoreIfNotExists,
    });
  });
}

/** A pattern that is no partition's name matches nothing. */
function noneIfNoName(error: unknown): Partition[] {
  if (hasType(error, 'invalid')) return [];
  throw error;
}
