import { beforeAll, describe, expect, it } from 'vitest';
import { createStorage } from '../../../src/storage/create-storage.js';
import { isDenied } from '../../../src/storage/denied.js';
import { objectStoreSuite, storageSuite, walked } from '../../storage/suite.js';
import { startAzurite, startFakeGcs } from './emulators.js';

function opener(start, missing: string) {
  let emulator: Awaited<ReturnType<typeof startAzurite>>;
  beforeAll(async () => {
    emulator = await start();
    return emulator.stop;
  });
  return async (settings = {}) => {
    const bucket = await emulator.newBucket();
    const store = { ...bucket.store, prefixes: [bucket.root, missing], ...settings };
    return { ...bucket, missing, storage: createStorage({ stores: { store } }) };
  };
}

describe('Azure storage', () => {
  const open = opener(startAzurite, 'abfss://no-such-bucket@lake.dfs.core.windows.net');
  // Azurite fails to list a name that XML cannot carry. Azure encodes it, as the mock in cloud-faults.test.ts does.
  storageSuite(open, { refusedNames: ['back\\slash'], untriedNames: ['bell\u0007'] });
  objectStoreSuite(open, (root) => [
    root.replace('abfss', 'abfs'),
    root.replace('abfss', 'wasbs').replace('.dfs.', '.blob.'),
  ]);

  it('takes marked blobs for directories, and removes those that hold no file', async () => {
    const { storage, root, put, keys } = await open();
    const directories = ['t', 't/a', 't/a/b', 't/c', 't2'];
    await Promise.all(directories.map((key) => put(key, '', { hdi_isfolder: 'true' })));
    expect(await storage.isEmpty(`${root}/t`)).toBe(true);
    expect(await storage.directoryExists(`${root}/t/c`)).toBe(true);
    expect(await storage.list(`${root}/t/c`)).toEqual([]);
    expect(await storage.list(`${root}/t`)).toEqual(['a', 'c'].map((name) => ({ name, kind: 'directory' })));
    expect(await storage.stat(`${root}/t/a`)).toBeUndefined();
    for (const range of [{}, { start: 0, end: 4 }]) {
      await expect(storage.read(`${root}/t/a`, range)).rejects.toMatchObject({ type: 'not-found' });
    }
    await put('t/a/empty', '');
    expect(await walked(storage, `${root}/t`)).toEqual([`${root}/t/a/empty`]);
    await storage.removeEmptyDirectories(`${root}/t`);
    expect(await keys()).toEqual(['t', 't/a', 't/a/empty', 't2']);
    await storage.deleteFiles(`${root}/t`, [`${root}/t/a/empty`]);
    await storage.removeEmptyDirectories(`${root}/t`);
    expect(await keys()).toEqual(['t2']);
  });

  it.each(['data\\live', 'data/./live', 'x/../data/live'])(
    'does not delete another file in place of %s',
    async (name) => {
      const { storage, root, put, keys } = await open();
      await put('t/data/live');
      await expect(storage.deleteFiles(`${root}/t`, [`${root}/t/${name}`])).rejects.toThrow('that of another file');
      expect(await keys()).toEqual(['t/data/live']);
    },
  );

  it("vends a SAS with the caller's rights, which can also serve as a store's own credentials", async () => {
    const { storage, root, store } = await open({ sas: { scope: 'container', lifetime: 900_000 } });
    const withSas = async (write: boolean) => {
      const { properties } = await storage.stores.at(root).vending.vend('ann', [`${root}/t`], write);
      return createStorage({
        stores: { store: { ...store, accountKey: undefined, sasToken: properties['adls.sas-token'] } },
      });
    };
    const [writer, reader, file] = [await withSas(true), await withSas(false), `${root}/t/f`];
    await writer.create(file, 'x');
    expect(await walked(reader, `${root}/t`)).toEqual([file]);
    expect(String(await reader.read(file))).toBe('x');
    expect(await reader.create(`${root}/t/g`, 'x').catch(isDenied)).toBe(true);
    expect(await reader.deleteFiles(`${root}/t`, [file]).catch(isDenied)).toBe(true);
    await writer.deleteFiles(`${root}/t`, [file]);
    expect(await storage.isEmpty(root)).toBe(true);
  });

  it('takes a wrong key for an outage, and names the cause', async () => {
    const { storage, root } = await open({ accountKey: 'bWlzdHlwZWQ=' });
    const error = await storage.isEmpty(`${root}/t`).catch((error) => error);
    expect(error).toMatchObject({ type: 'unavailable', message: expect.stringContaining('status 403') });
    expect(isDenied(error)).toBe(false);
  });
});

describe('Google storage', () => {
  const open = opener(startFakeGcs, 'gs://no-such-bucket');
  storageSuite(open);
  objectStoreSuite(open, (root) => [root.replace('gs', 'gcs')]);
});
