import { expect, test } from 'vitest';
import { barsOf } from '../../console/lib/bars.js';
import { readableTimes, suggestName } from '../../console/lib/format.js';

test('a bar never passes off an unknown size as nothing', () => {
  const partitions = [
    ['a', null, null],
    ['a', null, null],
    ['b', 10, 1],
    ['b', null, null],
    ['c', 0, 0],
    ['d', 5, null],
  ].map(([value, bytes, files]) => ({ values: [value], bytes, files }));
  expect(barsOf(partitions, 0).map(({ text }) => text)).toEqual([
    'not measured, 2 partitions',
    '≥ 10 B, 2 partitions, 1 not measured',
    '0 B, 1 partition, 0 files',
    '5 B, 1 partition',
  ]);
});

test.each([
  ['/lake/web-events/', 'web_events'],
  ['/lake/sales/part-0.CSV', 'sales'],
  ['s3://lake/sales/dt=1/region=eu/a.json.gz', 'sales'],
  ['/lake/sales/a.snappy.parquet', 'sales'],
  ['/lake/events/metadata/00001-ab.metadata.json', 'events'],
  ['/lake/v1.2', 'v1_2'],
  ['', 'orders'],
])('the table at %j is called %s', (location, name) => {
  expect(suggestName(location)).toBe(name);
});

test('times in a sentence are made readable', () => {
  expect(readableTimes('nothing before 2026-01-31T12:05:09.123Z')).toBe('nothing before 2026-01-31 12:05 UTC');
});
