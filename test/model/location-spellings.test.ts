import { expect, test } from 'vitest';
import { isOnDisk, withOwnScheme, withoutFileScheme } from '../../src/model/location.js';

test.each([
  ['/lake/a%20b/', true, '/lake/a%20b/', '/lake/a%20b/'],
  ['FILE:///lake/t', true, '/lake/t', 'FILE:///lake/t'],
  ['s3a://Lake/a//b/', false, 's3a://Lake/a//b/', 's3://lake/a//b/'],
  ['gcs://lake/t', false, 'gcs://lake/t', 'gs://lake/t'],
  [
    'wasb://c@a.blob.core.windows.net/t',
    false,
    'wasb://c@a.blob.core.windows.net/t',
    'abfss://c@a.dfs.core.windows.net/t',
  ],
])('%s is respelled with its path left as it is', (location, ...expected) => {
  expect([isOnDisk(location), withoutFileScheme(location), withOwnScheme(location)]).toEqual(expected);
});

test('neither a relative path nor an unknown scheme is on disk', () => {
  expect(['lake/t', 'hdfs://host/t', 'files://t'].filter(isOnDisk)).toEqual([]);
});
