import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { expect, onTestFinished, test } from 'vitest';
import { connectHive, startHiveServer } from '../../hive/support.js';
import { tempFolder } from '../../support/database.js';
import { startMetastore } from '../../support/metastore.js';
import { SEQUENCE } from './sequence.js';

/** The steps whose replies differ: Hive's, ours, and words from the row of the manual that says why. */
const DIFFERENCES = {
  'drop a missing database': ['MetaException', 'NoSuchObjectException', 'fails inside'],
  'list names of a missing table': ['ApplicationException', 'NoSuchObjectException', 'fails inside'],
  'a database with a hyphen': ['InvalidObjectException', 'done', 'A name such as `a-b`'],
  'create with an unknown type': ['InvalidObjectException', 'done', 'A column type that is not known'],
  'create inside another table': ['done', 'InvalidObjectException', "inside another table's"],
  'filter n = "1"': ['MetaException', ['a,1,2024-01-01'], 'A quoted number'],
  'add into the directory of the renamed one': [1, 'InvalidObjectException', 'that another has as its own location'],
  'add a value of the wrong type': [1, 'InvalidObjectException', "does not fit its key's type"],
  'the order of numbers': [[10, 9].map(inTheMiddle), [9, 10].map(inTheMiddle), 'The order of partitions'],
  "a partition's columns after the table's changed": [2, 3, 'without `CASCADE`'],
  'drop a managed partition that lies outside': [false, true, 'that lies outside its table'],
  'rename a managed partition': [false, true, 'Renaming a managed table or partition'],
  'rename a managed table': [false, true, 'Renaming a managed table or partition'],
  'drop a managed table': [false, true, 'Dropping a managed table'],
  'the location of a database after a drop': [
    'file:/lake/shop',
    'file:/lake/shop/gen-3',
    "A database's location after",
  ],
};

function inTheMiddle(n: number) {
  return `p=o/n=${n}/day=2024-01-01`;
}

/** Fields that only one side ever has, as the manual also says: Hive's counts of files, and two that Hive 4 added. */
function isOneSided(key: string, holder: object) {
  return ['numFiles', 'totalSize', 'columns'].includes(key) || (key === 'createTime' && 'locationUri' in holder);
}

/** Times and folders differ from run to run. */
function comparable(reply, lake) {
  function replacer(key, value) {
    if (isOneSided(key, this)) return undefined;
    if (key === 'createTime' || key === 'transient_lastDdlTime') return value > 1e9 ? 'now' : value;
    if (typeof value === 'bigint') return `${value}n`;
    return typeof value === 'string' ? value.replace(lake, '/lake') : value;
  }
  return reply === undefined ? 'done' : JSON.parse(JSON.stringify(reply, replacer));
}

async function replies(hive) {
  const lake = await tempFolder();
  const noted = {};
  const step = async (label, work) => {
    expect(noted).not.toHaveProperty([label]);
    try {
      noted[label] = comparable(await work(), lake);
    } catch (error) {
      if (!error.exception) throw error;
      noted[label] = `${error.exception}Exception`;
    }
  };
  for (const part of SEQUENCE) await part(hive, step, lake);
  return noted;
}

test("one sequence of calls gets the replies of Hive's Metastore, except where the manual says why", async () => {
  // Hive would otherwise try some of the refused calls again and again.
  const metastore = await startMetastore({
    settings: { 'hive.hmshandler.retry.attempts': 1 },
  });
  onTestFinished(metastore.stop);
  const theirs = await replies(await connectHive(metastore.uri));
  const ours = await replies((await startHiveServer()).hive);

  const differing = Object.keys(theirs).filter((label) => !isDeepStrictEqual(theirs[label], ours[label]));
  expect(Object.fromEntries(differing.map((label) => [label, [theirs[label], ours[label]]]))).toEqual(
    Object.fromEntries(Object.entries(DIFFERENCES).map(([label, [hive, lakewarden]]) => [label, [hive, lakewarden]])),
  );
  const manual = readFileSync(new URL('../../../docs/hive.md', import.meta.url), 'utf8');
  for (const [, , words] of Object.values(DIFFERENCES)) expect(manual).toContain(words);
});
