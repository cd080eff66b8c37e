// What a run prints. Its table has the rows of the one in docs/faults.md.
import type { Model } from './model.js';

export function summary(model: Model): string {
  const totals = ['acknowledged', 'refused', 'unknown'].map((outcome) => `${model.total(outcome)} ${outcome}`);
  return `${model.seen('kills')} kills, ${totals.join(', ')}, ${model.violations.length} violations`;
}

function figures(model: Model, elapsedMs: number): [string, ...number[]][] {
  const sum = (pattern: RegExp) =>
    Object.entries(model.counts).reduce((total, [name, count]) => total + (pattern.test(name) ? count : 0), 0);
  const of = (...names: string[]) => names.map((name) => model.seen(name));
  return [
    ['Minutes', Math.round(elapsedMs / 6000) / 10],
    ['Kills', ...of('kills')],
    ['Violations', model.violations.length],
    ['Kills at the database / storage / allocator', ...[/at database/, /at storage/, /at allocator/].map(sum)],
    ['Requests / job runs under way at those kills', ...of('requests in flight at kills', 'runs in flight at kills')],
    [
      'Other faults of the database / storage / allocator',
      ...[/^faults.*database/, /^faults.*storage/, /^faults.*allocator/].map(sum),
    ],
    ['Outages / freezes', sum(/^outages/), ...of('freezes')],
    ['Operations acknowledged / refused', model.total('acknowledged'), model.total('refused')],
    ['Operations with a 5xx or no answer / of those, applied', model.total('unknown'), model.total('appliedUnknown')],
    ['Staged creates finished / left unfinished', ...of('staged create', 'staged creates left unfinished')],
    ['Tables registered / moved', ...of('register', 'move')],
    [
      'Commits that borrow / purges that spared borrowed files',
      ...of('borrow', 'purges that had to spare borrowed files'),
    ],
    [
      'Expiries / compactions / cleans that did work',
      ...of('expiries that freed files', 'compactions that rewrote files', 'cleans that deleted orphans'),
    ],
    ['Trims that did work / runs of any kind that failed', sum(/^trims of/), sum(/runs that failed$/)],
    ['Restores / tables outdated by them', ...of('restores', 'outdated tables registered again')],
    ['Files that servers were seen to delete', ...of('files deleted by servers')],
    ['Releases delivered to the allocator', ...of('releases delivered')],
    ['Files leaked by a late write', ...of('files that came after their location ended')],
  ];
}

export function print(model: Model, title: string, elapsedMs: number): void {
  const lines = [
    ...Object.entries({ ...model.operations, ...model.counts })
      .map(([name, counts]) => `  ${name}: ${JSON.stringify(counts)}`)
      .sort(),
    ...model.violations.slice(0, 40).map(({ promise, check, detail }) => `BROKEN (${promise}) ${check}: ${detail}`),
    ...(model.violations.length > 0 ? model.log.slice(-10) : []),
    '',
    `| Counted | ${title} |`,
    '| --- | --- |',
    ...figures(model, elapsedMs).map(
      ([what, ...counts]) => `| ${what} | ${counts.map((count) => count.toLocaleString('en')).join(' / ')} |`,
    ),
  ];
  process.stdout.write(`${lines.join('\n')}\n`);
}
