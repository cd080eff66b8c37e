// docs/faults.md has the method, and the variables that make a long run.
import { expect, test } from 'vitest';
import type { Model } from './model.js';
import { runFaults } from './run.js';

function wholeNumber(name: string, fallback: number): number {
  const text = process.env[name]?.trim() || String(fallback);
  if (!/^\d+$/.test(text)) throw new Error(`${name} must be a whole number, not '${text}'`);
  return Number(text);
}

const seed = wholeNumber('FAULT_SEED', 1);
const kills = wholeNumber('FAULT_KILLS', 10);
const minutes = wholeNumber('FAULT_MINUTES', 10 + kills);

/** Deletes what a purge would delete anyway, but before the drop commits. Only a copy of the build is patched. */
const DELETE_BEFORE_DROP = {
  before: 'return this.#services.db.transaction(dropIn)',
  insert: `
    const { storage, db } = this.#services;
    const retains = entity.parent.parent?.properties['drop-retention'] !== '0ms' && !options.now;
    if (options.files === 'purge' && entity.location && !retains) {
      const owned = db.sql.selectFrom('ledger').select('resolved').where('table_id', '=', entity.id).where('owned', '=', 1);
      for (const { resolved } of await owned.execute()) {
        for await (const batch of storage.walk(resolved)) {
          await storage.deleteFiles(resolved, batch.map((file) => file.location));
        }
      }
    }`,
};

function summary(model: Model): string {
  const totals = (['acknowledged', 'refused', 'unknown'] as const).map(
    (outcome) => `${model.total(outcome)} ${outcome}`,
  );
  return `seed ${seed}: ${model.counts.kills ?? 0} kills, ${totals.join(', ')}, ${model.violations.length} violations`;
}

function print(model: Model): void {
  const lines = [
    summary(model),
    ...Object.entries(model.operations)
      .map(([name, counts]) => `  ${name}: ${JSON.stringify(counts)}`)
      .sort(),
    ...Object.entries(model.counts)
      .map(([name, count]) => `  ${name}: ${count}`)
      .sort(),
    ...model.violations.slice(0, 40).map(({ promise, check, detail }) => `BROKEN (${promise}) ${check}: ${detail}`),
    ...(model.violations.length > 0 ? model.log.slice(-10) : []),
  ];
  process.stdout.write(`${lines.join('\n')}\n`);
}

/** Enough has happened that a pass means something. */
function wasBusy(model: Model): boolean {
  const done = [
    'create',
    'rename',
    'commit',
    'contended commit',
    'repair',
    'lock',
    'undrop',
    'drop auto',
    'drop purge',
  ];
  const counted = [
    'files deleted by servers',
    'faults of the database',
    'faults of the storage',
    'faults of the allocator',
  ];
  return (
    done.every((name) => model.operations[name]?.acknowledged > 0) &&
    counted.every((name) => model.counts[name] > 0) &&
    [1, 2, 3, 4, 5, 6, 7].every((promise) => model.counts[`checks of promise ${promise}`] > 0) &&
    model.total('acknowledged') >= model.counts.kills &&
    model.total('refused') > 0 &&
    model.total('appliedUnknown') > 0
  );
}

test('the seven promises survive kills and faults', { timeout: (minutes + 10) * 60_000 }, async () => {
  const deadline = Date.now() + minutes * 60_000;
  let printedAt = Date.now();
  const model = await runFaults({
    seed,
    isOver(model) {
      if (Date.now() - printedAt > 30_000) {
        printedAt = Date.now();
        process.stdout.write(`${new Date().toISOString()} ${summary(model)}\n`);
      }
      return model.violations.length > 0 || Date.now() > deadline || (model.counts.kills >= kills && wasBusy(model));
    },
  });
  print(model);
  expect(model.violations.slice(0, 5)).toEqual([]);
  expect(wasBusy(model)).toBe(true);
  if (!process.env.FAULT_MINUTES) expect(model.counts.kills).toBeGreaterThanOrEqual(kills);
});

test('a server that deletes before it drops is caught', { timeout: (minutes + 10) * 60_000 }, async () => {
  const least = wholeNumber('FAULT_KILLS', 0);
  const caught = (model: Model) =>
    model.violations.some(({ check }) => check === 'the drop commits before a file goes');
  const model = await runFaults({
    seed,
    patch: DELETE_BEFORE_DROP,
    isOver: (model) => model.counts.kills >= (caught(model) ? least : least + 100),
  });
  if (least > 0) print(model);
  expect(caught(model)).toBe(true);
});
