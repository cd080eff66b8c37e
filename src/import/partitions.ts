import { isDeepStrictEqual } from 'node:util';
import type { ImportedPartition } from '../client/endpoints/import.js';
import { toHiveTable } from '../formats/hive/to-hive.js';
import { PartitionTranslator } from '../hive/partition-translator.js';
import type { Caller } from '../model/caller.js';
import { normalizeLocation } from '../model/location.js';
import type { Name } from '../model/names.js';
import { requireManaged } from '../partitions/managed.js';
import { completeValues } from '../partitions/registration.js';
import { identify } from '../partitions/spec.js';
import type { Partition, PartitionDraft } from '../partitions/types.js';
import { pacer } from '../support/pacing.js';
import type { HiveStorage } from '../thrift/structs.js';
import { admitImport, asImporter, type ImportServices } from './services.js';

interface PartitionImport {
  readonly source: string;
  readonly name: Name;
  readonly partitions: readonly ImportedPartition[];
  readonly onlyNew: boolean;
  readonly remove: readonly string[];
  readonly apply: boolean;
}

function agrees(stored: Partition, { location, format, data, properties = {} }: PartitionDraft): boolean {
  return (
    (location === undefined || normalizeLocation(location) === normalizeLocation(stored.location)) &&
    format === stored.format &&
    data === stored.data &&
    isDeepStrictEqual({ ...properties }, { ...stored.properties })
  );
}

/** Brings some of a mirror's partitions in line with its source. */
export async function importPartitions(
  services: ImportServices,
  caller: Caller,
  { source, name, onlyNew, remove, apply, ...request }: PartitionImport,
): Promise<{ added: number; updated: number; names: string[] }> {
  const { catalog, partitions } = services;
  await admitImport(services, caller, name);
  const importer = asImporter(caller, { source, mirror: true });
  const table = requireManaged(await catalog.entities.resolveTable(importer, name, 'write'));
  const translator = new PartitionTranslator(table, toHiveTable(table, ''));
  const pause = pacer(caller.signal);
  const drafts: PartitionDraft[] = [];
  let sd: HiveStorage | undefined;
  for (const { values, location, createTime, parameters, ...own } of request.partitions) {
    sd = own.sd ?? sd;
    const draft = translator.draft({ values, parameters, sd: { ...sd, location } });
    if (drafts.push({ ...draft, createdAt: createTime ? createTime * 1000 : undefined }) % 256 === 0) await pause();
  }

  const names = onlyNew ? [] : drafts.map(({ spec }) => identify(table.scheme, completeValues(table, spec)).name);
  const stored = new Map((await partitions.get(importer, name, names)).map((each) => [each.name, each]));
  const fresh = drafts.filter((_, i) => !stored.has(names[i] ?? ''));
  const changed = drafts.filter((draft, i) => {
    const partition = stored.get(names[i] ?? '');
    return partition && !agrees(partition, draft);
  });
  if (apply) {
    await partitions.registerAll(importer, name, [fresh]);
    if (changed.length > 0) await partitions.alter(importer, name, changed);
    if (remove.length > 0) await partitions.drop(importer, name, remove, { ifExists: true });
  }
  return { added: fresh.length, updated: changed.length, names };
}
