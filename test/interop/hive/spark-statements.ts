// Tables that Spark makes and changes.
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { described } from '../../adopt/support.js';

const ownership = async (client, table) => (await client.listLocations({ table })).items.map(({ owned }) => owned);

export async function managesDatabasesTablesAndViews({ sql, client, warehouse, lake, cwd }) {
  await sql("CREATE DATABASE shop COMMENT 'Sales'", "ALTER DATABASE shop SET DBPROPERTIES ('team' = 'a')");
  expect(await client.getSchema({ name: 'shop' })).toMatchObject({ comment: 'Sales', properties: { team: 'a' } });
  expect(await sql('SHOW DATABASES')).toEqual(['default', 'shop']);

  await sql(
    'CREATE TABLE shop.items (Id INT, at TIMESTAMP_NTZ) USING parquet',
    'INSERT INTO shop.items VALUES (1, NULL)',
    "ALTER TABLE shop.items ADD COLUMNS (note STRING COMMENT 'Free text')",
    "ALTER TABLE shop.items SET TBLPROPERTIES ('tier' = 'gold')",
    'ANALYZE TABLE shop.items COMPUTE STATISTICS FOR COLUMNS id',
  );
  const items = await client.getTable({ name: 'shop.items' });
  expect(items).toMatchObject({
    format: 'parquet',
    location: `${warehouse}/shop/items/`,
    properties: { tier: 'gold' },
  });
  expect(described(items.columns)).toBe('Id integer, at timestamp(6), note string');
  expect(await sql('DESCRIBE EXTENDED shop.items id')).toContain('max 1');

  await sql(
    'CREATE VIEW shop.ids AS SELECT id FROM shop.items',
    'ALTER VIEW shop.ids AS SELECT id + 1 AS n FROM shop.items',
  );
  expect(await sql('SELECT n FROM shop.ids')).toEqual(['2']);
  expect(await sql('SHOW VIEWS IN shop')).toEqual(['shop ids false']);
  expect(await sql('SHOW TABLES IN shop')).toEqual(['shop ids false', 'shop items false']);
  expect(await sql('DROP VIEW shop.ids', 'TRUNCATE TABLE shop.items', 'SELECT * FROM shop.items')).toEqual([]);

  await sql("CREATE TABLE shop.sheet (a INT, b STRING) USING csv OPTIONS (header true, sep ';')");
  const sheet = await client.getTable({ name: 'shop.sheet' });
  expect(sheet).toMatchObject({
    format: 'csv',
    properties: { 'csv.include-header': 'true', 'csv.field-delimiter': ';' },
  });
  expect(described(sheet.columns)).toBe('a integer, b string');
  expect(await sql("CREATE TABLE shop.av STORED AS AVRO AS SELECT 1 AS a, 'x' AS b", 'SELECT * FROM shop.av')).toEqual([
    '1 x',
  ]);

  const outside = join(lake, 'outside');
  await sql(
    `CREATE TABLE shop.outside USING json LOCATION '${outside}' AS SELECT 1 AS a`,
    'DROP TABLE shop.outside PURGE',
  );
  expect(readdirSync(outside).filter((file) => file.endsWith('.json'))).toHaveLength(1);

  expect(await sql('SHOW USER FUNCTIONS')).toEqual([]);
  await expect(sql('SELECT shop.missing(1)')).rejects.toThrow('UNRESOLVED_ROUTINE');
  await expect(sql("CREATE FUNCTION f AS 'a.B'")).rejects.toThrow('Permanent functions are not supported');
  await expect(sql("CREATE TABLE acid (a INT) STORED AS ORC TBLPROPERTIES ('transactional' = 'true')")).rejects.toThrow(
    'acid is a transactional Hive table',
  );

  await expect(sql('DROP DATABASE shop')).rejects.toThrow('SCHEMA_NOT_EMPTY');
  expect(await sql('DROP DATABASE shop CASCADE', 'SHOW DATABASES')).toEqual(['default']);
  expect(existsSync(join(cwd, 'spark-warehouse', 'shop.db'))).toBe(false);
}

export async function managesPartitions({ sql, client, cli, lake }) {
  await sql('SET hive.exec.dynamic.partition.mode = nonstrict');
  for (const [name, storage, none] of [
    ['native', 'USING parquet', null],
    // Spark's reader for Hive's serdes leaves this name as it is.
    ['hive_text', 'STORED AS TEXTFILE', '__HIVE_DEFAULT_PARTITION__'],
  ]) {
    const rows = (where = '') => sql(`SELECT * FROM ${name} ${where}`);
    await sql(
      `CREATE TABLE ${name} (id INT) ${storage} PARTITIONED BY (p STRING, n INT)`,
      `INSERT INTO ${name} VALUES (1, 'a', 1), (2, 'b/c', 2), (3, NULL, 3)`,
      `INSERT OVERWRITE ${name} PARTITION (p = 'a', n = 1) VALUES (4)`,
    );
    expect(await rows()).toEqual(['2 b/c 2', `3 ${none} 3`, '4 a 1']);
    expect(await rows("WHERE p IN ('a', 'z') OR n >= 3")).toEqual([`3 ${none} 3`, '4 a 1']);
    expect(await sql(`SHOW PARTITIONS ${name} PARTITION (n = 2)`)).toEqual(['p=b%2Fc/n=2']);

    await sql(
      `ALTER TABLE ${name} PARTITION (p = 'a', n = 1) RENAME TO PARTITION (p = 'z', n = 1)`,
      `ALTER TABLE ${name} DROP PARTITION (p = 'b/c')`,
      `ALTER TABLE ${name} ADD PARTITION (p = 'b/c', n = 2)`,
    );
    expect(await rows()).toEqual([`3 ${none} 3`, '4 z 1']);
    expect(await sql(`SHOW PARTITIONS ${name}`)).toHaveLength(3);
  }
  expect(await sql("INSERT OVERWRITE native VALUES (5, 'q', 5)", 'SHOW PARTITIONS native')).toEqual(['p=q/n=5']);

  const put = (folder, text) => {
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, 'rows'), text);
  };
  await sql('CREATE TABLE found (id INT) STORED AS TEXTFILE PARTITIONED BY (p STRING)');
  const { location } = await client.getTable({ name: 'found' });
  put(join(location, 'p=a'), '1\n');
  expect(await sql('MSCK REPAIR TABLE found', 'SELECT * FROM found')).toEqual(['1 a']);
  put(join(location, 'p=b'), '2\n');
  put(join(lake, 'elsewhere'), '9\n');
  await sql(`ALTER TABLE found PARTITION (p = 'a') SET LOCATION '${join(lake, 'elsewhere')}'`);
  await cli('partition', 'repair', 'found', '--apply');
  expect(await sql('ANALYZE TABLE found PARTITION (p) COMPUTE STATISTICS', 'SELECT * FROM found')).toEqual([
    '2 b',
    '9 a',
  ]);
}

export async function reusesNamesUnderRetention({ sql, evaluate, client }) {
  const create = (value, storage = 'USING parquet') => `CREATE TABLE again ${storage} AS SELECT ${value} AS a`;
  expect(await sql(create(1), 'DROP TABLE again', create(2), 'SELECT * FROM again')).toEqual(['2']);
  expect(await ownership(client, 'again')).toEqual([true, true]);
  await client.undropTable({ name: 'again', as: 'first' });
  expect(await sql('SELECT * FROM first')).toEqual(['1']);

  await sql('ALTER TABLE again RENAME TO second', create(3, 'STORED AS PARQUET'), 'INSERT INTO second VALUES (22)');
  expect(await sql('SELECT * FROM again')).toEqual(['3']);
  expect(await sql('SELECT * FROM second')).toEqual(['2', '22']);
  await sql('DROP TABLE again', 'CREATE TABLE again (a INT) USING parquet');
  expect(await sql('INSERT INTO again VALUES (4)', 'SELECT * FROM again')).toEqual(['4']);

  for (const value of [5, 6]) {
    await evaluate(`spark.sql("SELECT ${value} AS a").write.mode("overwrite").saveAsTable("again")`);
    expect(await sql('SELECT * FROM again')).toEqual([String(value)]);
  }
  await client.undropTable({ name: 'again', as: 'overwritten' });
  expect(await sql('SELECT * FROM overwritten')).toEqual(['5']);
}
