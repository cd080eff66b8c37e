import { expect, test } from 'vitest';
import { commitTable, newTable } from '../../../src/formats/iceberg/commit.js';
import { tableRequirementShape } from '../../../src/formats/iceberg/requirements.js';
import { stringifyTableMetadata } from '../../../src/formats/iceberg/serialize.js';
import { tableUpdateShape } from '../../../src/formats/iceberg/updates.js';
import { parseJson } from '../../../src/support/json.js';
import { runJava } from './java.js';

/** Leaves out what comes from a clock, and orders the lists that Java keeps in hash order. */
function comparable(file) {
  const bySnapshot = (list) => list.toSorted((a, b) => (a['snapshot-id'] < b['snapshot-id'] ? -1 : 1));
  return {
    ...file,
    'last-updated-ms': 0,
    'snapshot-log': file['snapshot-log'].map((entry) => entry['snapshot-id']),
    'metadata-log': file['metadata-log'].map((entry) => entry['metadata-file']),
    statistics: bySnapshot(file.statistics),
    'partition-statistics': bySnapshot(file['partition-statistics']),
  };
}

test("the commit core makes the same metadata as Iceberg's Java library", async () => {
  const steps = (await runJava('Histories.java')).map((line) => parseJson(line));
  const actions = new Set();
  let table = null;
  for (const [i, { create, commit, metadata }] of steps.entries()) {
    const moment = { now: metadata['last-updated-ms'], uuid: metadata['table-uuid'] };
    if (create) table = { ...newTable(create, moment), location: metadata.location };
    else {
      const requirements = commit.requirements.map((each) => tableRequirementShape.parse(each));
      const updates = commit.updates.map((each) => tableUpdateShape.parse(each));
      for (const { action } of updates) actions.add(action);
      table = commitTable(table, steps[i - 1].file, { requirements, updates }, moment);
    }
    const message = `step ${i}: ${commit?.updates.map(({ action }) => action)}`;
    expect(comparable(parseJson(stringifyTableMetadata(table))), message).toEqual(comparable(metadata));
  }
  expect(steps.length).toBeGreaterThan(400);
  expect(actions.size).toBeGreaterThanOrEqual(18);
});
