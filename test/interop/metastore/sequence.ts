// One sequence of calls, which runs against Hive's Metastore and against Lakewarden.
import { existsSync } from 'node:fs';
import { CLASSES, storageOf } from '../../../src/formats/hive/storage.js';
import { put } from '../../hive/partitioned.js';
import { columns, hiveTable } from '../../hive/support.js';

const NULL = '__HIVE_DEFAULT_PARTITION__';
const dbName = 'shop';
const at = (tableName) => ({ dbName, tableName });
const orders = at('orders');
const pathOf = ({ sd }) => sd.location.replace(/^file:/, '');

async function databases(hive, step, lake) {
  const database = {
    name: 'Shop',
    description: 'd',
    locationUri: `file:${lake}/shop`,
    parameters: { k: 'v' },
    ownerName: 'ann',
    ownerType: 1,
  };
  await step('set_ugi', () => hive.set_ugi({ user: 'ann', groups: ['g'] }));
  await step('create a database', () => hive.create_database({ database }));
  await step('create it again', () => hive.create_database({ database }));
  await step('get it', () => hive.get_database({ name: 'SHOP' }));
  await step('get a missing database', () => hive.get_database({ name: 'none' }));
  await step('alter it', () =>
    hive.alter_database({ name: dbName, database: { ...database, name: dbName, parameters: { k2: 'v2' } } }),
  );
  await step('get it altered', () => hive.get_database({ name: dbName }));
  await step('list databases', () => hive.get_all_databases());
  await step('list databases by pattern', () => hive.get_databases({ pattern: 'S*|none' }));
  await step('drop a missing database', () => hive.drop_database({ name: 'none' }));
  await step('a database with a hyphen', () =>
    hive.create_database({ database: { name: 'a-b', locationUri: `file:${lake}/ab` } }),
  );
}

async function tables(hive, step, lake) {
  const external = (name, more = {}) =>
    hiveTable(name, {
      dbName,
      owner: 'ann',
      lastAccessTime: 0,
      retention: 0,
      tableType: 'EXTERNAL_TABLE',
      parameters: { EXTERNAL: 'TRUE', comment: 'c', k: 'v' },
      ...more,
      sd: { location: `file:${lake}/${name}`, ...more.sd },
    });
  const create = (table) => hive.create_table({ table });
  const partitionKeys = columns('p string, n int, day date');
  await step('create a table', () => create(external('Orders', { partitionKeys })));
  await step('create the table again', () => create(external('orders')));
  await step('create in a missing database', () => create(external('x', { dbName: 'none' })));
  await step('create with a custom serde', () =>
    create(
      external('custom', {
        sd: {
          ...storageOf({ serde: 'com.example.Serde', inputFormat: 'I', outputFormat: 'O' }, { a: 'b' }),
          cols: columns('A array<struct<x:int>>, b decimal(9,2)'),
          numBuckets: 4,
          bucketCols: ['b'],
          sortCols: [{ col: 'b', order: 1 }],
        },
      }),
    ),
  );
  await step('create a view', () =>
    create(
      hiveTable('v', {
        dbName,
        owner: 'ann',
        tableType: 'VIRTUAL_VIEW',
        viewOriginalText: 'select 1',
        viewExpandedText: 'SELECT 1',
      }),
    ),
  );
  for (const name of ['ORDERS', 'custom', 'v', 'none'])
    await step(`get the table ${name}`, () => hive.get_table(at(name)));
  await step('get from a missing database', () => hive.get_table({ dbName: 'none', tableName: 'x' }));
  await step('get several tables', () => hive.get_table_objects_by_name({ dbName, tableNames: ['custom', 'none'] }));
  await step('get the schema', () => hive.get_schema(orders));
  await step('get the fields', () => hive.get_fields(orders));
  await step('get the fields of a missing table', () => hive.get_fields(at('none')));
  await step('list tables', () => hive.get_all_tables({ dbName }));
  await step('list tables by pattern', () => hive.get_tables({ dbName, pattern: 'O*|v' }));
  await step('list views', () => hive.get_tables_by_type({ dbName, pattern: '*', tableType: 'VIRTUAL_VIEW' }));
  await step('list tables of a missing database', () => hive.get_all_tables({ dbName: 'none' }));
  await step('list with types', async () =>
    (await hive.get_table_meta({ dbPattern: dbName, pattern: '*', tableTypes: [] })).sort((a, b) =>
      a.tableName.localeCompare(b.tableName),
    ),
  );

  const custom = await hive.get_table(at('custom'));
  const alter = (name, change, context) =>
    hive.alter_table_with_environment_context({ ...at(name), table: { ...custom, ...change }, context });
  await step('alter a table', () =>
    alter('custom', {
      parameters: { ...custom.parameters, k: 'w' },
      sd: { ...custom.sd, cols: [...custom.sd.cols, ...columns('c int')] },
    }),
  );
  await step('get the altered table', () => hive.get_table(at('custom')));
  await step('alter on a stale parameter', () =>
    alter('custom', {}, { properties: { expected_parameter_key: 'k', expected_parameter_value: 'v' } }),
  );
  await step('alter a missing table', () => alter('none', { tableName: 'none' }));
  await step('rename onto a table', () => alter('custom', { tableName: 'orders' }));
  await step('rename an external table', () => alter('custom', { tableName: 'renamed' }));
  await step('get the renamed table', () => hive.get_table(at('renamed')));
  await step('create inside another table', () =>
    create(external('inner', { sd: { location: `file:${lake}/custom/inner` } })),
  );
  await step('create with an unknown type', () => create(external('x', { sd: { cols: columns('a wrong') } })));
  await step('drop a missing table', () => hive.drop_table({ ...at('none'), deleteData: true }));
  await step('drop a database that has tables', () =>
    hive.drop_database({ name: dbName, deleteData: true, cascade: false }),
  );
}

async function partitions(hive, step, lake) {
  const { sd } = await hive.get_table(orders);
  const partition = (text, more = {}) => ({
    ...orders,
    values: text.split('|'),
    parameters: {},
    ...more,
    sd: { ...sd, location: undefined, ...more.sd },
  });
  const [first, second] = ['a|1|2024-01-01', 'a|2|2024-01-02'];
  const values = first.split('|');
  const own = partition('b|7|2024-01-03', {
    parameters: { numRows: '5' },
    sd: { ...storageOf(CLASSES.orc), cols: sd.cols, location: `file:${lake}/far` },
  });
  const add = (...all) => hive.add_partitions({ partitions: all });
  await step('add a partition', () => hive.add_partition({ partition: partition(first) }));
  await step('add it again', () => hive.add_partition({ partition: partition(first) }));
  await step('add several', () =>
    add(partition(second), own, partition('c/d e%=|-2|2024-01-04'), partition(`${NULL}|3|2024-01-05`)),
  );
  await step('add several, of which one exists', () => add(partition('q|1|2024-01-01'), partition(first)));
  await step('add if missing', () =>
    hive.add_partitions_req({
      request: {
        ...orders,
        partitions: [partition(first), partition('z.z|9|2024-01-06')],
        ifNotExists: true,
        needResult: true,
      },
    }),
  );
  await step('add with too few values', () => add(partition('a')));
  await step('add to a missing table', () => add(partition(first, { tableName: 'none' })));
  await step('add to a table without keys', () => add(partition(first, { tableName: 'renamed' })));
  await step('append by name', () => hive.append_partition_by_name({ ...orders, name: 'p=zz/n=9/day=2024-01-07' }));
  await step('the directory was made', () => existsSync(`${lake}/Orders/p=a/n=1/day=2024-01-01`));

  await step('get a partition', () => hive.get_partition({ ...orders, values }));
  await step('get one by name', () =>
    hive.get_partition_by_name({ ...orders, name: 'p=c%2Fd e%25%3D/n=-2/day=2024-01-04' }),
  );
  await step('get a missing partition', () => hive.get_partition({ ...orders, values: ['none', '1', '2024-01-01'] }));
  await step('get with too few values', () => hive.get_partition({ ...orders, values: ['a'] }));
  await step('get a partition of a missing table', () => hive.get_partition({ ...at('none'), values }));
  const byName = (all) => all.sort((a, b) => (a.values.join() < b.values.join() ? -1 : 1));
  await step('list partitions', async () => byName(await hive.get_partitions({ ...orders, max: -1 })));
  await step('list partitions of a missing table', () => hive.get_partitions({ ...at('none'), max: -1 }));
  await step('list partitions of a table without keys', () => hive.get_partitions({ ...at('renamed'), max: -1 }));
  await step('list names', () => hive.get_partition_names({ ...orders, max: -1 }));
  await step('list two names', () => hive.get_partition_names({ ...orders, max: 2 }));
  await step('list names of a missing table', () => hive.get_partition_names({ ...at('none'), max: -1 }));
  await step('get by names', () =>
    hive.get_partitions_by_names({ ...orders, names: ['p=b/n=7/day=2024-01-03', 'p=none/n=1/day=2024-01-01'] }),
  );
  for (const some of [['a'], ['', '9'], [NULL], ['a', '01'], ['c/d e%='], ['a', '1', '2024-01-01', 'x']]) {
    await step(`names by the values ${some}`, async () =>
      (await hive.get_partition_names_ps({ ...orders, values: some, max: -1 })).sort(),
    );
    await step(`partitions by the values ${some}`, async () =>
      byName(await hive.get_partitions_ps({ ...orders, values: some, max: -1 })),
    );
  }
  for (const filter of [
    '',
    'p = "a" and n > 1',
    '(p = "b" or n <= -2)',
    '((p) in ("a", "zz") or n <= -2)',
    '(n) not in (7, 9)',
    '5 > n',
    'p != "a"',
    'p < "b"',
    `p = "${NULL}"`,
    'day >= "2024-01-04"',
    'day < 2024-01-02',
    'n between 2 and 7',
    'n not between 2 and 7',
    'p like "z.*"',
    'p like "z.z"',
    'p like "z%"',
    'p like ".*d.*"',
    "p = 'c/d e%='",
    'P = "a" AND N = 2',
    'id = 1',
    'p = 1',
    'p = ',
    'not p = "a"',
    'n = "1"',
  ]) {
    await step(`filter ${filter}`, async () =>
      byName(await hive.get_partitions_by_filter({ ...orders, filter, max: -1 })).map((each) => each.values.join()),
    );
  }
  await step('count by filter', () => hive.get_num_partitions_by_filter({ ...orders, filter: 'n > 2' }));
  await step('a name as values', () => hive.partition_name_to_vals({ name: 'a=x%2Fy/b=2' }));
  await step('a name as a spec', () => hive.partition_name_to_spec({ name: 'a=x%2Fy/b=2' }));

  const current = await hive.get_partition({ ...orders, values });
  await step('alter a partition', () =>
    hive.alter_partition({
      ...orders,
      partition: { ...current, parameters: { k: 'v' }, sd: { ...current.sd, location: `file:${lake}/moved` } },
    }),
  );
  await step('get the altered partition', () => hive.get_partition({ ...orders, values }));
  await step('alter a missing partition', () =>
    hive.alter_partition({ ...orders, partition: { ...current, values: ['none', '1', '2024-01-01'] } }),
  );
  const rename = async (from, to) =>
    hive.rename_partition({
      ...orders,
      values: from.split('|'),
      partition: { ...(await hive.get_partition({ ...orders, values: second.split('|') })), values: to.split('|') },
    });
  await step('rename a missing partition', () => rename('none|1|2024-01-01', 'r|1|2024-01-01'));
  await step('rename onto a partition', () => rename(second, first));
  await step('rename a partition', () => rename(second, 'r|2|2024-01-02'));
  await step('get the renamed partition', () => hive.get_partition({ ...orders, values: ['r', '2', '2024-01-02'] }));
  await step('add into the directory of the renamed one', () => add(partition(second)));

  await put(`${lake}/far/file`);
  await step('drop a partition', () => hive.drop_partition({ ...orders, values: own.values, deleteData: true }));
  await step('an external table keeps its files', () => existsSync(`${lake}/far/file`));
  await step('drop a missing partition', () =>
    hive.drop_partition({ ...orders, values: own.values, deleteData: true }),
  );
  await step('drop by names', () =>
    hive.drop_partitions_req({
      request: {
        ...orders,
        parts: { names: ['p=zz/n=9/day=2024-01-07', 'p=none/n=1/day=2024-01-01'] },
        ifExists: true,
        needResult: true,
      },
    }),
  );
  await step('add a value of the wrong type', () => add(partition('w|x|2024-01-01')));
  await add(partition('o|10|2024-01-01'), partition('o|9|2024-01-01'));
  await step('the order of numbers', () => hive.get_partition_names_ps({ ...orders, values: ['o'], max: -1 }));
  const table = await hive.get_table(orders);
  await hive.alter_table({ ...orders, table: { ...table, sd: { ...sd, cols: [...sd.cols, ...columns('more int')] } } });
  await step(
    "a partition's columns after the table's changed",
    async () => (await hive.get_partition({ ...orders, values })).sd.cols.length,
  );
}

async function statistics(hive, step) {
  const statsObj = [
    {
      colName: 'id',
      colType: 'bigint',
      statsData: { longStats: { lowValue: -1n, highValue: 2n ** 62n, numNulls: 0n, numDVs: 2n } },
    },
    {
      colName: 'name',
      colType: 'string',
      statsData: { stringStats: { maxColLen: 3n, avgColLen: 1.5, numNulls: 1n, numDVs: 2n } },
    },
  ];
  const name = 'p=a/n=1/day=2024-01-01';
  const described = (partName, more = {}) => ({
    statistics: { statsDesc: { ...orders, isTblLevel: !partName, partName, lastAnalyzed: 7n }, statsObj, ...more },
  });
  const request = { ...orders, columns: ['id', 'name'], names: [name, 'p=o/n=9/day=2024-01-01'] };
  await step('no statistics yet', () => hive.get_table_statistics_req({ request }));
  await step('store statistics of a table', () => hive.update_table_column_statistics(described()));
  await step('store statistics of a partition', () => hive.update_partition_column_statistics(described(name)));
  await step('store statistics of a missing partition', () =>
    hive.update_partition_column_statistics(described('p=none/n=1/day=2024-01-01')),
  );
  await step('store statistics of a missing column', () =>
    hive.update_table_column_statistics(described(undefined, { statsObj: [{ ...statsObj[0], colName: 'none' }] })),
  );
  const inOrder = (all) => all.sort((a, b) => a.colName.localeCompare(b.colName));
  await step('statistics of a table', async () =>
    inOrder((await hive.get_table_statistics_req({ request })).tableStats),
  );
  await step('statistics of partitions', async () => {
    const { partStats } = await hive.get_partitions_statistics_req({ request });
    return Object.entries(partStats).map(([partition, all]) => [partition, inOrder(all)]);
  });
  await step(
    'statistics of a column',
    async () => (await hive.get_partition_column_statistics({ ...orders, name, column: 'id' })).statsObj,
  );
  await step('delete statistics of a table', () => hive.delete_table_column_statistics({ ...orders, column: 'id' }));
  await step('delete them again', () => hive.delete_table_column_statistics({ ...orders, column: 'id' }));
  await step('delete statistics of a partition', () =>
    hive.delete_partition_column_statistics({ ...orders, name, column: 'name' }),
  );
  await step('statistics that are left', async () => [
    await hive.get_table_statistics_req({ request }),
    await hive.get_partitions_statistics_req({ request }),
  ]);
}

async function managedFiles(hive, step, lake) {
  const managed = at('managed');
  await hive.create_table({ table: hiveTable('managed', { dbName, partitionKeys: columns('p string') }) });
  const table = await hive.get_table(managed);
  const added = {};
  for (const p of ['dropped', 'kept', 'old', 'outside']) {
    const location = p === 'outside' ? `file:${lake}/outside` : undefined;
    added[p] = await hive.add_partition({
      partition: { ...managed, values: [p], parameters: {}, sd: { ...table.sd, location } },
    });
    await put(`${pathOf(added[p])}/file`);
  }
  const stays = (p, work) => async () => {
    await work();
    return existsSync(pathOf(added[p]));
  };
  const drop = (p, deleteData) => stays(p, () => hive.drop_partition({ ...managed, values: [p], deleteData }));
  await step('drop a managed partition', drop('dropped', true));
  await step('drop a managed partition without its data', drop('kept', false));
  await step('drop a managed partition that lies outside', drop('outside', true));
  await step(
    'rename a managed partition',
    stays('old', () =>
      hive.rename_partition({ ...managed, values: ['old'], partition: { ...added.old, values: ['new'] } }),
    ),
  );
  await step(
    'rename a managed table',
    stays('kept', () => hive.alter_table({ ...managed, table: { ...table, tableName: 'moved' } })),
  );
  const moved = await hive.get_table(at('moved'));
  await step('drop a managed table', async () => {
    await hive.drop_table({ ...at('moved'), deleteData: true });
    return existsSync(pathOf(moved));
  });
  await step(
    'the location of a database after a drop',
    async () => (await hive.get_database({ name: dbName })).locationUri,
  );
}

/** Each part calls `step(label, work)`, which notes the reply or the exception. */
export const SEQUENCE = [databases, tables, partitions, statistics, managedFiles];
