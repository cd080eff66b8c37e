import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { invalid } from '../model/errors.js';
import { pathBelow, valuesOfDirectory } from '../partitions/locations.js';
import { requireManaged, whyUnmanaged } from '../partitions/managed.js';
import { identify } from '../partitions/spec.js';
import type { Partition, Partitions } from '../partitions/types.js';
import type { Storage } from '../storage/storage.js';

/** The partitions that a pattern over the table's folder would miss or misread. */
export interface Apart {
  /** Those with a location or a format of their own. */
  readonly partitions: readonly Partition[];
  /** Directories below the table whose files are theirs, or nobody's. */
  readonly excluded: readonly string[];
}

/** Each adds a part to the query, and a look at its files. */
const MAX_APART = 100;

export async function partitionsApart(
  services: { readonly storage: Storage; readonly partitions: Pick<Partitions, 'scan' | 'get'> },
  caller: Caller,
  table: Table,
): Promise<Apart> {
  const partitions: Partition[] = [];
  if (whyUnmanaged(table)) return { partitions, excluded: [] };
  for await (const some of services.partitions.scan(caller, table.name, { ownOnly: true, limit: MAX_APART + 1 })) {
    partitions.push(...some);
  }
  if (partitions.length > MAX_APART) {
    throw invalid(`There is no query: over ${MAX_APART} partitions have a location or a format of their own`);
  }
  const { scheme } = requireManaged(table);
  const root = await services.storage.resolve(table.location);
  const excluded = new Set<string>();
  for (const { values, location, directory } of partitions) {
    excluded.add(directory ?? identify(scheme, values).directory);
    const taken = pathBelow(root, await services.storage.resolve(location));
    if (taken === undefined) continue;
    // A partition such as `dt=latest` may share the directory of another, which is still read with the rest.
    const spelled = valuesOfDirectory(scheme, taken);
    const specs = spelled ? [Object.fromEntries(scheme.keys.map(({ name }, i) => [name, spelled[i] ?? null]))] : [];
    const [sharer] = await services.partitions.get(caller, table.name, specs);
    if (sharer?.directory !== taken) excluded.add(taken);
  }
  return { partitions, excluded: [...excluded] };
}
