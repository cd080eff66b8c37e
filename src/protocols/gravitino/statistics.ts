import type { FastifyRequest } from 'fastify';
import { z } from 'zod';
import { type Statistic, type Statistics, WHOLE_TABLE } from '../../maintenance/statistics.js';
import { invalid } from '../../model/errors.js';
import type { Name } from '../../model/names.js';
import type { Routes } from '../protocol.js';
import { queryFlag, queryText, readBody } from '../request.js';
import { asMissingObject, METADATA_OBJECT, metadataObjectOf } from './metadata-objects.js';
import { auditOf, nonBlankSchema, ok } from './wire.js';

const STATISTICS = `${METADATA_OBJECT}/statistics`;
const PARTITIONS = `${STATISTICS}/partitions`;

const values = z.record(z.string(), z.unknown());
const names = z.array(z.string());
const updateSchema = z.strictObject({ updates: values });
const dropSchema = z.strictObject({ names });
const partitionUpdateSchema = z.strictObject({
  updates: z.array(z.object({ partitionName: nonBlankSchema, statistics: values })),
});
const partitionDropSchema = z.strictObject({
  drops: z.array(z.object({ partitionName: nonBlankSchema, statisticNames: names })),
});

function tableOf(request: FastifyRequest): Name {
  const name = metadataObjectOf(request);
  if (name.kind !== 'table') throw invalid(`Only tables have statistics, and not a ${name.kind}`);
  return name;
}

function toWire({ name, value, audit }: Statistic): object {
  return { name, value, reserved: false, modifiable: true, audit: auditOf(audit) };
}

function byPartition(statistics: readonly Statistic[]): object[] {
  const partitions: { partitionName: string; statistics: object[] }[] = [];
  for (const statistic of statistics) {
    const last = partitions.at(-1);
    if (last?.partitionName === statistic.partition) last.statistics.push(toWire(statistic));
    else partitions.push({ partitionName: statistic.partition, statistics: [toWire(statistic)] });
  }
  return partitions;
}

export function statisticRoutes(statistics: Statistics): Routes {
  return (app) => {
    const route = (
      method: 'GET' | 'PUT' | 'POST',
      url: string,
      answer: (request: FastifyRequest, table: Name) => Promise<object | undefined>,
    ): void => {
      app.route({
        method,
        url,
        handler: async (request) => ok(await answer(request, tableOf(request)).catch(asMissingObject)),
      });
    };

    route('GET', STATISTICS, async ({ caller }, table) => ({
      statistics: (await statistics.list(caller, table)).map(toWire),
    }));
    route('PUT', STATISTICS, async (request, table) => {
      await statistics.update(request.caller, table, [[WHOLE_TABLE, readBody(request, updateSchema).updates]]);
      return undefined;
    });
    route('POST', STATISTICS, async (request, table) => ({
      dropped: await statistics.drop(request.caller, table, [[WHOLE_TABLE, readBody(request, dropSchema).names]]),
    }));

    route('GET', PARTITIONS, async (request, table) => {
      const range = {
        from: queryText(request, 'from'),
        to: queryText(request, 'to'),
        fromInclusive: queryFlag(request, 'fromInclusive', true),
        toInclusive: queryFlag(request, 'toInclusive'),
      };
      return { partitionStatistics: byPartition(await statistics.list(request.caller, table, range)) };
    });
    route('PUT', PARTITIONS, async (request, table) => {
      const { updates } = readBody(request, partitionUpdateSchema);
      await statistics.update(
        request.caller,
        table,
        updates.map((each) => [each.partitionName, each.statistics]),
      );
      return undefined;
    });
    route('POST', PARTITIONS, async (request, table) => {
      const { drops } = readBody(request, partitionDropSchema);
      return {
        dropped: await statistics.drop(
          request.caller,
          table,
          drops.map((each) => [each.partitionName, each.statisticNames]),
        ),
      };
    });
  };
}
