import { writeFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { checkTable } from '../../../src/formats/iceberg/check.js';
import { parseTableMetadata } from '../../../src/formats/iceberg/parse.js';
import { stringifyTableMetadata } from '../../../src/formats/iceberg/serialize.js';
import { tempFolder } from '../../support/database.js';
import { runJava } from './java.js';

const list = { type: 'list', 'element-id': 2, element: 'int', 'element-required': false };
const struct = { type: 'struct', fields: [{ id: 2, name: 'x', type: 'int', required: false }] };
const defaults = [
  ...[7, '7', 1.5, 2 ** 31, null].map((value) => ['int', value]),
  ...['1.50', '1.5'].map((value) => ['decimal(9, 2)', value]),
  ...['2026-01-31', '2026-02-30', 19000].map((value) => ['date', value]),
  ...['2026-01-31T10:00:00', '2026-02-30T10:00:00'].map((value) => ['timestamp', value]),
  ['timestamptz', '2026-01-31T10:00:00+00:00'],
  ['double', 1.5],
  ['string', ''],
  ['boolean', false],
  ['binary', '00FF'],
  ['timestamp_ns', null],
  ['variant', null],
  [list, []],
  [list, [1]],
  [struct, {}],
];

function metadata(version, type, more) {
  const fields = [{ id: 1, name: 'c', type, required: false, ...more }];
  return JSON.stringify({
    'format-version': version,
    'table-uuid': '9c12d441-03fe-4693-9a96-a0705ddf69c1',
    location: '/lake/t',
    'last-sequence-number': 0,
    'last-updated-ms': 1,
    'last-column-id': 2,
    'current-schema-id': 0,
    schemas: [{ type: 'struct', 'schema-id': 0, fields }],
    'default-spec-id': 0,
    'partition-specs': [{ 'spec-id': 0, fields: [] }],
    'last-partition-id': 999,
    'default-sort-order-id': 0,
    'sort-orders': [{ 'order-id': 0, fields: [] }],
    'next-row-id': 0,
  });
}

/** What the catalog would serve for a file, or undefined if it refuses to register it. */
function served(text) {
  try {
    const table = parseTableMetadata(text);
    checkTable(table);
    return stringifyTableMetadata(table);
  } catch {
    return undefined;
  }
}

test("the columns and defaults that Iceberg's Java parser loads are registered, and what is served loads", async () => {
  const files = [1, 2, 3].flatMap((version) =>
    ['initial-default', 'write-default'].flatMap((key) =>
      defaults.map(([type, value]) => metadata(version, type, { [key]: value ?? undefined })),
    ),
  );
  const file = `${await tempFolder()}/metadata.jsonl`;
  await writeFile(file, [...files, ...files.flatMap((text) => served(text) ?? [])].join('\n'));
  const verdicts = await runJava('Loads.java', { file });
  const disputed = files.filter((text, i) => verdicts[i] !== (served(text) ? 'loads' : 'refused'));
  expect(disputed.map((text) => JSON.stringify(JSON.parse(text).schemas[0].fields))).toEqual([]);
  expect(new Set(verdicts.slice(files.length))).toEqual(new Set(['loads']));
});
