import { invalid } from '../../model/errors.js';
import { stringifyJson } from '../../support/json.js';
import {
  addOrReuse,
  addSchema,
  mergeProperties,
  patch,
  removeKeys,
  removeWhere,
  resolveId,
  withoutTrailingSlash,
} from './edit.js';
import { currentSchema, type PartitionSpec, type SortOrder, type TableMetadata, toFormatVersion } from './metadata.js';
import { NO_UUID } from './parse.js';
import { checkProperties } from './properties.js';
import { checkSchema, highestFieldId } from './schema.js';
import { addSnapshot, removeSnapshots, setRef } from './snapshot-updates.js';
import { checkKnown, checkNewSpec, checkSortOrder } from './transforms.js';
import type { TableUpdate } from './updates.js';
import { highest, type Long } from './values.js';

/** What the earlier updates of one request added. */
interface Progress {
  readonly now: number;
  readonly snapshots: Set<Long>;
  schema?: number;
  spec?: number;
  order?: number;
}

function addSpec(table: TableMetadata, spec: PartitionSpec, progress: Progress): TableMetadata {
  checkNewSpec(spec, currentSchema(table), table['format-version']);
  const { list, id } = addOrReuse(table['partition-specs'], spec, 'spec-id', ({ fields }) =>
    stringifyJson(fields.map((field) => [field['source-id'], field.transform.toLowerCase(), field.name])),
  );
  progress.spec = id;
  if (list === table['partition-specs']) return table;
  const ids = spec.fields.map((field) => field['field-id']);
  return { ...table, 'partition-specs': list, 'last-partition-id': highest(ids, table['last-partition-id']) };
}

function addSortOrder(table: TableMetadata, order: SortOrder, progress: Progress): TableMetadata {
  checkSortOrder(order, currentSchema(table));
  checkKnown(order.fields);
  const orders = table['sort-orders'];
  // The id 0 means unsorted, and no other order has it.
  if (order.fields.length === 0) {
    progress.order = 0;
    if (orders.some((each) => each['order-id'] === 0)) return table;
    return { ...table, 'sort-orders': [...orders, { 'order-id': 0, fields: [] }] };
  }
  const { list, id } = addOrReuse(orders, order, 'order-id', ({ fields }) => stringifyJson(fields), 1);
  progress.order = id;
  return patch(table, { 'sort-orders': list });
}

function replaceStatistics<T extends { readonly 'snapshot-id': Long }>(
  list: readonly T[],
  id: Long,
  entry?: T,
): readonly T[] {
  const rest = removeWhere(list, (each) => each['snapshot-id'] === id);
  return entry ? [...rest, entry] : rest;
}

function applyUpdate(table: TableMetadata, update: TableUpdate, progress: Progress): TableMetadata {
  const {
    schemas,
    'partition-specs': specs,
    'partition-statistics': partitionStatistics,
    'encryption-keys': keys,
  } = table;
  switch (update.action) {
    case 'assign-uuid':
      if (table['table-uuid'] === NO_UUID) return { ...table, 'table-uuid': update.uuid };
      if (table['table-uuid'].toLowerCase() === update.uuid.toLowerCase()) return table;
      throw invalid(`Cannot reassign uuid: the table has ${table['table-uuid']}`);
    case 'upgrade-format-version': {
      const version = toFormatVersion(update['format-version']);
      if (version < table['format-version'])
        throw invalid(`Cannot downgrade v${table['format-version']} table to v${version}`);
      return patch(table, { 'format-version': version });
    }
    case 'add-schema': {
      checkSchema(
        update.schema,
        table['format-version'],
        schemas.find((schema) => schema['schema-id'] === table['current-schema-id']),
      );
      const { list, id } = addSchema(schemas, update.schema);
      progress.schema = id;
      const last = Math.max(table['last-column-id'], highestFieldId(update.schema), update['last-column-id'] ?? 0);
      return patch(table, { schemas: list, 'last-column-id': last });
    }
    case 'set-current-schema': {
      const known = schemas.map((schema) => schema['schema-id']);
      return patch(table, { 'current-schema-id': resolveId('schema', update['schema-id'], progress.schema, known) });
    }
    case 'remove-schemas':
      if (update['schema-ids'].includes(table['current-schema-id'])) throw invalid('Cannot remove the current schema');
      return patch(table, {
        schemas: removeWhere(schemas, (each) => update['schema-ids'].includes(each['schema-id'])),
      });
    case 'add-spec':
      return addSpec(table, update.spec, progress);
    case 'set-default-spec': {
      const known = specs.map((spec) => spec['spec-id']);
      return patch(table, { 'default-spec-id': resolveId('spec', update['spec-id'], progress.spec, known) });
    }
    case 'remove-partition-specs':
      if (update['spec-ids'].includes(table['default-spec-id']))
        throw invalid('Cannot remove the default partition spec');
      return patch(table, {
        'partition-specs': removeWhere(specs, (each) => update['spec-ids'].includes(each['spec-id'])),
      });
    case 'add-sort-order':
      return addSortOrder(table, update['sort-order'], progress);
    case 'set-default-sort-order': {
      const known = table['sort-orders'].map((order) => order['order-id']);
      return patch(table, {
        'default-sort-order-id': resolveId('sort order', update['sort-order-id'], progress.order, known),
      });
    }
    case 'add-snapshot':
      progress.snapshots.add(update.snapshot['snapshot-id']);
      return addSnapshot(table, update.snapshot, progress.now);
    case 'remove-snapshots':
      return removeSnapshots(table, update['snapshot-ids']);
    case 'set-snapshot-ref': {
      const { action: _, 'ref-name': name, ...ref } = update;
      return setRef(table, name, ref, progress.snapshots, progress.now);
    }
    case 'remove-snapshot-ref':
      return patch(table, { refs: removeKeys(table.refs, [update['ref-name']]) });
    case 'set-location':
      return patch(table, { location: withoutTrailingSlash(update.location) });
    case 'set-properties':
      checkProperties(update.updates);
      return patch(table, { properties: mergeProperties(table.properties, update.updates) });
    case 'remove-properties':
      return patch(table, { properties: removeKeys(table.properties, update.removals) });
    case 'set-statistics':
      return patch(table, {
        statistics: replaceStatistics(table.statistics, update.statistics['snapshot-id'], update.statistics),
      });
    case 'remove-statistics':
      return patch(table, { statistics: replaceStatistics(table.statistics, update['snapshot-id']) });
    case 'set-partition-statistics': {
      const entry = update['partition-statistics'];
      return patch(table, {
        'partition-statistics': replaceStatistics(partitionStatistics, entry['snapshot-id'], entry),
      });
    }
    case 'remove-partition-statistics':
      return patch(table, { 'partition-statistics': replaceStatistics(partitionStatistics, update['snapshot-id']) });
    case 'add-encryption-key': {
      const key = update['encryption-key'];
      return keys.some((each) => each['key-id'] === key['key-id'])
        ? table
        : { ...table, 'encryption-keys': [...keys, key] };
    }
    case 'remove-encryption-key':
      return patch(table, { 'encryption-keys': removeWhere(keys, (each) => each['key-id'] === update['key-id']) });
  }
}

/** Java expires snapshots with one update for each, which would take quadratic time. */
function joinRemovals(updates: readonly TableUpdate[]): TableUpdate[] {
  const joined: TableUpdate[] = [];
  for (const update of updates) {
    const last = joined.at(-1);
    if (update.action !== 'remove-snapshots') joined.push(update);
    else if (last?.action !== 'remove-snapshots')
      joined.push({ ...update, 'snapshot-ids': [...update['snapshot-ids']] });
    else for (const id of update['snapshot-ids']) last['snapshot-ids'].push(id);
  }
  return joined;
}

/** Applies updates in order. The result is `base` itself if none of them changes anything. */
export function applyUpdates(base: TableMetadata, updates: readonly TableUpdate[], now: number): TableMetadata {
  const progress: Progress = { now, snapshots: new Set() };
  return joinRemovals(updates).reduce((table, update) => applyUpdate(table, update, progress), base);
}
