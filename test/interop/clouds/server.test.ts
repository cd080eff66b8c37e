import { readFileSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import { parseName } from '../../../src/model/names.js';
import { jobsOf } from '../../jobs/server.js';
import { shell } from '../../jobs/support.js';
import { mockGoogleTokens } from '../../storage/google-mock.js';
import { scriptedServer } from '../../storage/scripted-server.js';
import { runCli, spawnServer } from '../../support/cli.js';
import { runPython } from '../../support/interop.js';
import { caller, send, startTestServer } from '../../support/server.js';
import { startAzurite, startFakeGcs } from './emulators.js';

const parquet = readFileSync(new URL('../../partitions/fixtures/three-rows.parquet', import.meta.url));
const IDS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9];

const clouds = [
  {
    name: 'Azure',
    start: startAzurite,
    // Azurite refuses every SAS for a directory.
    vending: async () => ({ sas: { scope: 'container' } }),
    respell: (root) => root.replace('abfss', 'wasbs').replace('.dfs.', '.blob.'),
  },
  {
    name: 'Google',
    start: startFakeGcs,
    vending: async () => ({ anonymous: false, ...(await mockGoogleTokens()).settings }),
    respell: (root) => root.replace('gs', 'gcs'),
  },
];

describe.each(clouds)('$name', ({ name, start, vending, respell }) => {
  let emulator: Awaited<ReturnType<typeof startAzurite>>;
  beforeAll(async () => {
    emulator = await start();
    return emulator.stop;
  });

  async function open(startServer) {
    const bucket = await emulator.newBucket();
    const storage = { stores: { cloud: { ...bucket.store, ...(await vending()) } } };
    return { ...bucket, ...jobsOf(await startServer({ storage })) };
  }

  test('PyIceberg writes and reads with vended credentials, and the server compacts and purges', async () => {
    const { url, root, put, keys } = await open(spawnServer);
    const cli = async (line: string) => {
      const { code, stdout, stderr } = await runCli(line.split(' '), { env: { LAKEWARDEN_URL: url } });
      expect(code, stdout + stderr).toBe(0);
      return stdout;
    };
    const ids = async (...args) => JSON.parse(await runPython('clouds', 'client.py', [`${url}/iceberg`, ...args]));
    const dataFiles = async () => (await keys()).filter((key) => key.endsWith('.parquet'));
    await put('orders_v2/neighbour');
    expect(await ids(`${root.replace('abfss', 'abfs')}/orders`)).toEqual(IDS);
    expect(await dataFiles()).toHaveLength(5);

    await cli('table compact orders --engine server');
    await cli('table expire orders --older-than 0s --retain-last 1');
    await expect.poll(dataFiles).toHaveLength(1);
    expect(await ids()).toEqual(IDS);

    await cli('table drop orders --purge --now');
    await expect.poll(keys).toEqual(['orders_v2/neighbour']);
  });

  test('a folder is adopted and repaired, is one place in every spelling, and keeps its files after a drop', async () => {
    const { client, root, put, keys } = await open(startTestServer);
    await Promise.all(['visits/day=1/a.parquet', 'visits/day=2/a.parquet'].map((key) => put(key, parquet)));
    const added = await client.addTable({ name: 'visits', location: `${respell(root)}/visits` });
    expect(added).toMatchObject({ format: 'parquet', partitionCount: 2 });
    await expect(
      client.createTable({ name: 'inner', format: 'parquet', columns: 'id long', location: `${root}/visits/day=1` }),
    ).rejects.toThrow(/visits/);

    await put('visits/day=3/a.parquet', parquet);
    const { totals } = await client.repairPartitions({ name: 'visits', dryRun: false });
    expect(totals).toMatchObject({ found: 3, added: 1 });

    await client.dropTable({ name: 'visits' });
    await expect.poll(async () => (await client.listLocations({ state: 'live' })).items).toEqual([]);
    expect(await keys()).toHaveLength(3);
  });

  test("a job's files are fetched from the store", async () => {
    const { root, put, register, run } = await open(startTestServer);
    await Promise.all([put('a b/job.sh', '#!/bin/sh\ncat data'), put('data', 'from the store')]);
    await register(shell({ executable: `${root}/a b/job.sh`, scripts: [`${respell(root)}/data`] }));
    expect(await run('t')).toMatchObject({ status: 'succeeded', log: 'from the store' });
  });

  test('the doctor finds the store in order and its credentials too wide, and leaves nothing in it', async () => {
    const { cli, root, keys } = await open(startTestServer);
    const { code, stdout } = await cli('doctor');
    expect(stdout).toContain(`${root}: Write, conditional write, listing and delete work`);
    // A SAS for the container was asked for. fake-gcs-server checks no token, so it lets the neighbour be written.
    const [line, exitCode] =
      name === 'Azure'
        ? [/^warning +vending .*: Credentials reach every table in their container/m, 0]
        : [/^FAILED +vending .*: The credentials can write outside their location/m, 1];
    expect(stdout).toMatch(line);
    expect(code, stdout).toBe(exitCode);
    expect(await keys()).toEqual([]);
  });

  if (name !== 'Azure') return;

  test('the doctor fails a directory SAS on an account that has no directories', async () => {
    const { store, keys } = await emulator.newBucket();
    const { cli } = await startTestServer({ storage: { stores: { flat: { ...store, sas: { scope: 'directory' } } } } });
    const { stdout } = await cli('doctor');
    expect(stdout).toMatch(/^FAILED +vending .*cannot write inside.*\n.*stores\.flat\.sas.*hierarchical namespace/m);
    expect(await keys()).toEqual([]);
  });

  test("a dropped partition's directory goes with its files, so that no repair registers it again", async () => {
    const { services, client, root, put, keys } = await open(startTestServer);
    await client.createTable({
      name: 't',
      format: 'parquet',
      columns: 'id long, day int',
      partitionBy: 'day',
      location: `${root}/t`,
    });
    await Promise.all(['t', 't/day=1', 't/day=2'].map((key) => put(key, '', { hdi_isfolder: 'true' })));
    await Promise.all([put('t/day=1/a.parquet', parquet), put('t/day=1/', '')]);
    await client.repairPartitions({ name: 't', dryRun: false });
    await services.partitions.drop(caller, parseName('table', 't'), ['day=1'], { deleteFiles: true });
    await expect.poll(keys).toEqual(['t', 't/day=2']);
  });

  test('Lance writes and reads with a vended SAS', async () => {
    const { url, root, keys } = await open(startTestServer);
    const identity = await scriptedServer([(response) => response.writeHead(400).end()]);
    const properties = {
      location: `${respell(root)}/lance`,
      'lance.storage.azure_storage_endpoint': emulator.endpoint,
      'lance.storage.allow_http': 'true',
      // Where Lance would ask for a managed identity if it got no SAS.
      'lance.storage.azure_msi_endpoint': identity.endpoint,
    };
    await send(`${url}/lance/v1/namespace/lake/create`, 'POST', { properties });
    await send(`${url}/lance/v1/namespace/lake$sales/create`, 'POST', {});
    expect(await runPython('lance', '../clouds/lance_client.py', [`${url}/lance`])).toBe('[1, 2]\n');
    expect(identity.requests).toEqual([]);
    expect((await keys()).filter((key) => key.endsWith('.lance'))).toHaveLength(1);
  });
});
