import { describe, expect, test } from 'vitest';
import { parseHudiTable, readHudiTable } from '../../../src/formats/hudi/table-config.js';
import { notFound, unavailable } from '../../../src/model/errors.js';
import { parseJavaProperties } from '../../../src/support/java-properties.js';

const sound = String.raw`#Updated at 2026-01-31T10:00:00Z
hoodie.table.type=MERGE_ON_READ
hoodie.table.partition.fields=city\:SIMPLE,,ts\:TIMESTAMP
hoodie.table.version=8
hoodie.database.name=db
hoodie.datasource.write.hive_style_partitioning=true
hoodie.table.checksum=2086522725
hoodie.table.name=trips
`;

test.each([
  ['a=1\r\nb : 2\rc\t3\n  d  = =4 ', { a: '1', b: '2', c: '3', d: '=4 ' }],
  ['# a=1\\\n! b=2\nc\nc=last\nd', { c: 'last', d: '' }],
  ['a=x\\\n   y\\\n#z\nb=x\\\\\nc=\\', { a: 'xy#z', b: 'x\\', c: '' }],
  ['a=x\\\n\nb=2', { a: 'x', b: '2' }],
  [String.raw`a\ b\=c=\ \t\q\u8ba2\ud83c\udf0a\\u0041`, { 'a b=c': ' \tq订🌊\\u0041' }],
  ['a=caf\xe9', { a: 'café' }],
  ['\xef\xbb\xbfa=caf\xc3\xa9', { a: 'café' }],
])('the properties %j', (text, expected) => {
  expect(parseJavaProperties(Buffer.from(text, 'latin1'), 'f')).toEqual(expected);
});

test('a malformed escape names the file', () => {
  expect(() => parseJavaProperties(Buffer.from('a=C:\\users'), 'f')).toThrow('f has the malformed escape \\users');
});

test('a table has its name, type and partition fields', () => {
  expect(parseHudiTable(Buffer.from(sound), 'f')).toMatchObject({
    name: 'trips',
    database: 'db',
    type: 'MERGE_ON_READ',
    version: 8,
    partitionFields: ['city', 'ts'],
    hiveStylePartitioning: true,
    urlEncodePartitions: false,
  });
  expect(parseHudiTable(Buffer.from('hoodie.table.name=t'), 'f')).toMatchObject({
    type: 'COPY_ON_WRITE',
    partitionFields: [],
  });
});

describe('reading a folder', () => {
  const cut = sound.slice(0, -3);

  /** Each read of a file gets the next of its contents, as while Hudi rewrites it. */
  function read(main: (string | Error)[], backup: (string | Error)[] = []) {
    const files = { '/t/.hoodie/hoodie.properties': main, '/t/.hoodie/hoodie.properties.backup': backup };
    const storage = {
      stat: async (file) => (files[file].length > 0 ? { size: 1, modifiedAt: 0 } : undefined),
      read: async (file) => {
        const next = files[file].shift();
        return next instanceof Error ? Promise.reject(next) : Buffer.from(next);
      },
    };
    return readHudiTable(storage, 'file:///t/');
  }

  test('finds no table where there is none', async () => {
    expect(await read([])).toBeUndefined();
  });

  test.each([
    ['missing', [], [sound]],
    ['cut short', [cut], [sound]],
    ['empty, and whole again once the backup is gone', ['', sound], [notFound('file', 'backup')]],
  ])('gets the name while the main file is %s', async (_, main, backup) => {
    expect((await read(main, backup))?.name).toBe('trips');
  });

  test('reports damage and outages', async () => {
    await expect(read([cut, cut])).rejects.toThrow("hoodie.table.checksum does not match the name 'tri'");
    await expect(read([unavailable('S3 is down')], [sound])).rejects.toThrow('S3 is down');
  });
});
