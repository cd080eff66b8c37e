// What a table's history costs its commits.
import { stringify } from 'lossless-json';
import { median, report } from '../support.js';
import { applyLoad } from './load.js';
import { call, firstCommit, newTable, nextCommit } from './workload.js';

const SIZES = [1, 1000];

/** One writer, on a table with the default length of its metadata log. */
export async function compareHistories(label, { url, root }, rounds) {
  const tables = `${root}/namespaces/default/tables`;
  const writers = [];
  for (const snapshots of SIZES) {
    const path = `${tables}/t${snapshots}`;
    await call(url + tables, { ...newTable(`t${snapshots}`), properties: {} });
    await call(url + path, firstCommit(snapshots));
    let last = snapshots;
    writers.push({ rates: [], request: () => ({ path, body: stringify(nextCommit(last++, snapshots)) }) });
  }
  // The first round is the warm-up.
  for (let round = 0; round <= rounds; round++) {
    for (const writer of writers) {
      const { rate, failures } = await applyLoad(url, [writer], 1000);
      if (failures.length > 0) throw new Error(`A commit failed: ${failures[0]}`);
      if (round > 0) writer.rates.push(rate);
    }
  }
  const [young, old] = writers.map(({ rates }) => median(rates));
  const detail = `${Math.round(old)}/s, ${Math.round(young)}/s`;
  report(`${label}: commit rate at 1,000 snapshots / at 1`, old / young, { atLeast: 0.5, detail });
}
