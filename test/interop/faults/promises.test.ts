// docs/faults.md has the method, and the variables that make a long run.
import { expect, test } from 'vitest';
import { DROP_FIRST, NEEDED } from './checks.js';
import type { Model } from './model.js';
import { print, summary } from './report.js';
import { runFaults, unseen } from './run.js';
import { wholeNumber } from './variables.js';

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

/** No table is known to need a file outside its own locations. */
const NO_REFERENCES = { before: 'for (const path of [resolved, ...aliasesOf(resolved).whole])', insert: 'return [];' };

const timeout = (minutes + 10) * 60_000;

test.for([
  ['PostgreSQL and MinIO', 'postgres'],
  ['SQLite and local files', 'sqlite'],
] as const)('the promises survive kills and faults on %s', { timeout }, async ([title, setup]) => {
  const startedAt = Date.now();
  let printedAt = startedAt;
  const model = await runFaults({
    setup,
    seed,
    kills,
    endsEarly(model) {
      if (Date.now() - printedAt > 30_000) {
        printedAt = Date.now();
        const lacking = unseen(model, setup).join(', ');
        process.stdout.write(`${setup}: ${summary(model)}${lacking && `. Still to see: ${lacking}`}\n`);
      }
      return model.violations.length > 0 || Date.now() > startedAt + minutes * 60_000;
    },
  });
  print(model, `${title}, seed ${seed}`, Date.now() - startedAt);
  expect(model.violations.slice(0, 5)).toEqual([]);
  expect(unseen(model, setup)).toEqual([]);
  if (!process.env.FAULT_MINUTES) expect(model.counts.kills).toBeGreaterThanOrEqual(kills);
});

test.for([
  ['deletes before it drops', 'postgres', DELETE_BEFORE_DROP, DROP_FIRST, 'drop purge'],
  ['knows no references', 'sqlite', NO_REFERENCES, NEEDED, 'borrow'],
] as const)('a server that %s is caught', { timeout }, async ([, setup, patch, check, operation]) => {
  const deadline = Date.now() + minutes * 60_000;
  const caught = (model: Model) => model.violations.find((violation) => violation.check === check);
  const model = await runFaults({
    setup,
    seed,
    kills: Number.POSITIVE_INFINITY,
    patch,
    wanted: [operation],
    endsEarly: (model) => Boolean(caught(model)) || Date.now() > deadline,
  });
  process.stdout.write(`${summary(model)}. ${check}: ${caught(model)?.detail.slice(0, 300)}\n`);
  expect(caught(model)).toBeDefined();
});
