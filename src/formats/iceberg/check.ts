import { invalid } from '../../model/errors.js';
import { firstRepeat } from '../../support/first-repeat.js';
import {
  currentSchema,
  defaultSortOrder,
  defaultSpec,
  MAIN_BRANCH,
  type SnapshotRef,
  type TableMetadata,
} from './metadata.js';
import { checkSchema, highestFieldId } from './schema.js';
import { checkSortOrder, checkSpec } from './transforms.js';
import type { Long } from './values.js';

/** Iceberg's Java library cannot load a table whose logs run backwards by more than this. */
const MAX_CLOCK_SKEW_MS = 60_000;

export function checkRef(name: string, ref: SnapshotRef): void {
  if (name === MAIN_BRANCH && ref.type !== 'branch') throw invalid('Cannot set main to a tag, it must be a branch');
  for (const field of ['min-snapshots-to-keep', 'max-snapshot-age-ms', 'max-ref-age-ms'] as const) {
    const value = ref[field];
    if (value === undefined) continue;
    if (value <= 0) throw invalid(`The ${field} of ${name} must be greater than 0, not ${value}`);
    if (ref.type === 'tag' && field !== 'max-ref-age-ms') throw invalid(`The tag ${name} cannot have ${field}`);
  }
}

function checkLog(table: TableMetadata, log: 'snapshot-log' | 'metadata-log'): void {
  let previous = Number.NEGATIVE_INFINITY;
  for (const time of [...table[log].map((entry) => entry['timestamp-ms']), table['last-updated-ms']]) {
    if (time < previous - MAX_CLOCK_SKEW_MS) {
      throw invalid(
        `The ${log} runs backwards by over a minute, from ${previous} to ${time}. Check the writers' clocks`,
      );
    }
    previous = time;
  }
}

/** What a commit can break, though each of its updates is sound. */
export function checkCommitted(table: TableMetadata): void {
  const schema = currentSchema(table);
  checkSpec(defaultSpec(table), schema);
  checkSortOrder(defaultSortOrder(table), schema);
  checkLog(table, 'snapshot-log');
  checkLog(table, 'metadata-log');
}

export function checkUnique(what: string, ids: readonly Long[]): void {
  const repeated = firstRepeat(ids);
  if (repeated !== undefined) throw invalid(`More than one ${what} has the id ${repeated}`);
}

/** Refuses metadata from elsewhere whose parts disagree, or that clients could not load. */
export function checkTable(table: TableMetadata): void {
  const snapshotIds = table.snapshots.map((snapshot) => snapshot['snapshot-id']);
  checkUnique('snapshot', snapshotIds);
  checkUnique(
    'schema',
    table.schemas.map((schema) => schema['schema-id']),
  );
  checkUnique(
    'partition spec',
    table['partition-specs'].map((spec) => spec['spec-id']),
  );
  checkUnique(
    'sort order',
    table['sort-orders'].map((order) => order['order-id']),
  );
  for (const schema of table.schemas) checkSchema(schema, table['format-version'], schema);
  checkCommitted(table);
  const highestId = highestFieldId(currentSchema(table));
  if (highestId > table['last-column-id']) {
    throw invalid(`The last-column-id is ${table['last-column-id']}, but the schema has a field with id ${highestId}`);
  }
  const known = new Set(snapshotIds);
  for (const [name, ref] of Object.entries(table.refs)) {
    checkRef(name, ref);
    if (!known.has(ref['snapshot-id']))
      throw invalid(`The ${ref.type} ${name} names the missing snapshot ${ref['snapshot-id']}`);
  }
  const ahead = table.snapshots.find((each) => (each['sequence-number'] ?? 0) > table['last-sequence-number']);
  if (ahead) throw invalid(`The sequence number of snapshot ${ahead['snapshot-id']} is above last-sequence-number`);
}
