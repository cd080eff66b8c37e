import { expect, test } from 'vitest';
import { startTestServer } from '../support/server.js';

test('a search ignores the case of any letter, takes no wildcard, and may start with the schema', async () => {
  const { client } = await startTestServer();
  await client.createSchema({ name: 'Sales' });
  const names = ['A_b', 'axb', 'Ärzte', 'Заказы', 'ΟΔΟΣ', 'Straße', '`sales.a`', 'Sales.a_B', 'Sales.orders'];
  for (const name of names) await client.createTable({ name, format: 'parquet', columns: 'id long' });
  const find = async (search) =>
    (await client.listTables({ search })).items.map(({ name }) => name.replace(/^default\.main\.(default\.)?/, ''));

  expect(await find('A_B')).toEqual(['Sales.a_B', 'A_b']);
  expect(await find('%')).toEqual([]);
  expect([await find('ärz'), await find('ÄRZTE')]).toEqual([['Ärzte'], ['Ärzte']]);
  expect([await find('заказы'), await find('КАЗ')]).toEqual([['Заказы'], ['Заказы']]);
  expect([await find('οδος'), await find('STRAß')]).toEqual([['ΟΔΟΣ'], ['Straße']]);
  expect(await find('sales.a')).toEqual(['Sales.a_B', '`sales.a`']);
  expect(await find('main.sales.')).toEqual(['Sales.a_B', 'Sales.orders']);
  const letters = Array.from({ length: 0x500 }, (_, i) => String.fromCodePoint(0xc0 + i)).filter((c) =>
    /\p{Lu}/u.test(c),
  );
  for (const length of [255, 256]) expect(await find(letters.slice(0, length).join(''))).toEqual([]);
});
