import { randomBytes } from 'node:crypto';
import { Readable } from 'node:stream';
import { buffer } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import type { Storage } from '../../src/storage/storage.js';
import { readInParts } from '../../src/storage/streams.js';

export async function walked(storage: Storage, directory: string): Promise<string[]> {
  const found = [];
  for await (const batch of storage.walk(directory)) found.push(...batch.map((file) => file.location));
  return found.sort();
}

interface Place {
  storage: Storage;
  /** A new, empty directory, resolved. */
  root: string;
  /** Writes a file without the code under test. */
  put(path: string, content?: string): Promise<unknown>;
}

/** What every kind of storage must do alike. */
export function storageSuite(open: () => Promise<Place>, { refusedNames = [], untriedNames = [] } = {}): void {
  it.each([{}, { unseen: true }])('writes a file once, with its parents, and reads it back: %o', async (options) => {
    const { storage, root } = await open();
    const file = `${root}/a/b/c.json`;
    await storage.create(file, 'héllo', options);
    await expect(storage.create(file, 'héllo', options)).rejects.toMatchObject({ type: 'already-exists' });
    await expect(storage.create(file, 'other', options)).rejects.toMatchObject({
      subject: { kind: 'file', name: file },
    });
    expect(String(await storage.read(file))).toBe('héllo');
    const info = await storage.stat(file);
    expect(info?.size).toBe(6);
    expect(Math.abs(info.modifiedAt - Date.now())).toBeLessThan(120_000);
    expect(await walked(storage, root)).toEqual([file]);
  });

  it.each([0, 5, 16 * 1024 * 1024, 17_000_001])('streams a file of %i bytes in and out, once', async (size) => {
    const { storage, root } = await open();
    const bytes = randomBytes(size);
    const write = () => storage.createFrom(`${root}/a/f`, Readable.from([bytes.subarray(0, 3), bytes.subarray(3)]));
    await write();
    await expect(write()).rejects.toMatchObject({ type: 'already-exists' });
    expect((await buffer(readInParts(storage, `${root}/a/f`))).equals(bytes)).toBe(true);
  });

  it('leaves no file when a stream breaks off', async () => {
    const { storage, root } = await open();
    async function* broken() {
      yield Buffer.alloc(17_000_000);
      throw new Error('the source is gone');
    }
    await expect(storage.createFrom(`${root}/f`, broken())).rejects.toThrow('the source is gone');
    expect(await walked(storage, root)).toEqual([]);
  });

  it('lets one of many writers of a file win', async () => {
    const { storage, root } = await open();
    const results = await Promise.allSettled([...'abcdefgh'].map((letter) => storage.create(`${root}/f`, letter)));
    const winners = [...'abcdefgh'].filter((_, i) => results[i].status === 'fulfilled');
    expect(winners).toEqual([String(await storage.read(`${root}/f`))]);
  });

  it('reads ranges, also empty ones and those past the end', async () => {
    const { storage, root, put } = await open();
    await put('f', '0123456789');
    await put('empty', '');
    for (const start of [undefined, 0, 3, 9, 10, 50]) {
      for (const end of [undefined, 0, 3, 4, 10, 50]) {
        const text = String(await storage.read(`${root}/f`, { start, end }));
        expect(text, `${start}..${end}`).toBe('0123456789'.slice(start, end));
      }
    }
    expect(await storage.read(`${root}/empty`, { start: 0, end: 8 })).toHaveLength(0);
    await expect(storage.read(`${root}/f`, { start: -4 })).rejects.toThrow('at the offset -4');
  });

  it('tells what is missing', async () => {
    const { storage, root, put } = await open();
    await put('directory/file');
    for (const file of [`${root}/none`, `${root}/directory`]) {
      expect(await storage.stat(file)).toBeUndefined();
      await expect(storage.read(file)).rejects.toMatchObject({ type: 'not-found', subject: { kind: 'file' } });
    }
    for (const directory of [`${root}/none`, `${root}/direct`, `${root}/directory/file`]) {
      expect(await storage.directoryExists(directory)).toBe(false);
      expect(await walked(storage, directory)).toEqual([]);
      await expect(storage.list(directory)).rejects.toMatchObject({
        type: 'not-found',
        subject: { kind: 'directory' },
      });
    }
    expect(await storage.directoryExists(`${root}/directory/`)).toBe(true);
    expect(await storage.directoryExists(root)).toBe(true);
  });

  it('lists direct children only', async () => {
    const { storage, root, put } = await open();
    expect(await storage.list(root)).toEqual([]);
    await Promise.all(['t/f', 't/a/1', 't/a/2', 't/b/c/3', 't2/g'].map((path) => put(path)));
    const entries = await storage.list(`${root}//./t/`);
    expect(entries.map(({ name, kind }) => `${kind} ${name}`).sort()).toEqual(['directory a', 'directory b', 'file f']);
  });

  it('is empty only with no file at or below the location', async () => {
    const { storage, root, put } = await open();
    await put('orders_v2/a/b/c', '');
    expect(await storage.isEmpty(`${root}/orders`)).toBe(true);
    expect(await storage.isEmpty(`${root}/orders_v2`)).toBe(false);
    expect(await storage.isEmpty(`${root}/orders_v2/a/b/c`)).toBe(false);
    expect(await storage.isEmpty(root)).toBe(false);
  });

  it('lists, reads and deletes names with odd characters as they are', async () => {
    const { storage, root, put } = await open();
    const odd = ["k=it's", 'k=it%27s', 'a b', 'a+b', 'a%20b', '100%', '<&>"', 'é', 'e\u0301', '😀', 'q?x#y', '007'];
    odd.push(' lead', 'trail ', 'tab\t', 'line\nfeed', 'cr\r', 'bell\u0007', 'back\\slash', '...', '&amp;', '*');
    const names = [...odd, '{{projectId}}'].filter((name) => ![...refusedNames, ...untriedNames].includes(name));
    for (const name of refusedNames) {
      await expect(storage.create(`${root}/t/${name}`, 'x')).rejects.toMatchObject({ type: 'invalid' });
    }
    await Promise.all(names.map((name) => put(`t/${name}/${name}`, name)));
    expect((await storage.list(`${root}/t`)).map((entry) => entry.name).sort()).toEqual(names.toSorted());
    for (const name of names) {
      expect(await storage.list(`${root}/t/${name}`)).toEqual([{ name, kind: 'file' }]);
      expect(String(await storage.read(`${root}/t/${name}/${name}`))).toBe(name);
    }
    const files = await walked(storage, `${root}/t`);
    expect(files).toEqual(names.map((name) => `${root}/t/${name}/${name}`).sort());
    await storage.deleteFiles(`${root}/t`, files);
    expect(await storage.isEmpty(root)).toBe(true);
  });

  it('walks in batches that can be deleted on the way, and spares a neighbour', async () => {
    const { storage, root, put } = await open();
    const count = 1100;
    for (let start = 0; start < count; start += 50) {
      await Promise.all(Array.from({ length: 50 }, (_, i) => put(`orders/${start + i}/f`, 'abc')));
    }
    await put('orders_v2/f');
    expect(await storage.list(`${root}/orders`)).toHaveLength(count);
    const sizes = [];
    for await (const batch of storage.walk(`${root}/orders/`)) {
      sizes.push(batch.length);
      expect(batch.every((file) => file.size === 3)).toBe(true);
      await storage.deleteFiles(
        `${root}/orders`,
        batch.map((file) => file.location),
      );
    }
    await storage.removeEmptyDirectories(`${root}/orders`);
    expect(sizes).toEqual([1000, 100]);
    expect(await storage.list(root)).toEqual([{ name: 'orders_v2', kind: 'directory' }]);
  });

  it('deletes nothing if one file lies outside', async () => {
    const { storage, root, put } = await open();
    await Promise.all(['t/f', 't2/f', 'u'].map((path) => put(path)));
    const outside = [`${root}/t2/f`, `${root}/t/../u`, `${root}/t/a/../../u`, `${root}/t`, root, 's3://other/t/f'];
    for (const file of outside) {
      await expect(storage.deleteFiles(`${root}/t`, [`${root}/t/f`, file])).rejects.toThrow('lies outside');
    }
    expect(await walked(storage, root)).toHaveLength(3);
  });

  it('does not mind deleting a file that is gone, or one twice', async () => {
    const { storage, root, put } = await open();
    await Promise.all(['t/f', 't/g'].map((path) => put(path)));
    await storage.deleteFiles(`${root}/t`, [`${root}/t/f`, `${root}/t/f`, `${root}/t/none`, `${root}/t/no/ne`]);
    await storage.deleteFiles(`${root}/t`, []);
    expect(await walked(storage, root)).toEqual([`${root}/t/g`]);
  });

  it('does nothing once it is cancelled', async () => {
    const { storage, root, put } = await open();
    await put('f');
    const reason = new Error('lease lost');
    const options = { signal: AbortSignal.abort(reason) };
    await expect(storage.deleteFiles(root, [`${root}/f`], options)).rejects.toBe(reason);
    await expect(storage.create(`${root}/g`, '', options)).rejects.toBe(reason);
    await expect(storage.list(root, options)).rejects.toBe(reason);
    await expect(storage.isEmpty(root, options)).rejects.toBe(reason);
    await expect(storage.walk(root, options)[Symbol.asyncIterator]().next()).rejects.toBe(reason);
    expect(await walked(storage, root)).toEqual([`${root}/f`]);
  });
}

interface Bucket extends Place {
  /** The location of a bucket that does not exist. */
  missing: string;
  keys(): Promise<string[]>;
}

/** What every object store must do alike. `aliasesOf` gives a bucket's other spellings. */
export function objectStoreSuite(open: () => Promise<Bucket>, aliasesOf: (root: string) => string[]): void {
  it('takes every spelling of a bucket for the same place', async () => {
    const { storage, root, keys } = await open();
    for (const alias of aliasesOf(root)) {
      await storage.create(`${alias}/t/f`, 'x');
      expect(await storage.resolve(`${alias.toUpperCase()}//t/./`)).toBe(`${root}/t`);
      expect(await storage.findRoot(`${root}/a/b`)).toBe(root);
      expect(await walked(storage, `${alias}/t/`)).toEqual([`${root}/t/f`]);
      await storage.deleteFiles(`${root}/t`, [`${alias}/t/f`]);
      expect(await keys()).toEqual([]);
    }
  });

  it('takes markers for directories, and deletes them with the files', async () => {
    const { storage, root, put, keys } = await open();
    const markers = ['t/', 't/a/', 't/b_$folder$', ...Array.from({ length: 20 }, (_, i) => `t/c/${i}/`)];
    await Promise.all(markers.map((key) => put(key, '')));
    expect(await storage.isEmpty(`${root}/t`)).toBe(true);
    expect(await storage.directoryExists(`${root}/t/a`)).toBe(true);
    expect(await storage.list(`${root}/t/a`)).toEqual([]);
    expect(await storage.list(`${root}/t`)).toContainEqual({ name: 'a', kind: 'directory' });
    await put('t/z');
    expect(await storage.isEmpty(`${root}/t`)).toBe(false);
    await storage.deleteFiles(`${root}/t`, await walked(storage, `${root}/t`));
    expect(await keys()).toEqual([]);
  });

  it('never takes a missing bucket for an empty one', async () => {
    const { storage, missing } = await open();
    const expected = { type: 'not-found', subject: { kind: 'bucket', name: missing.split('//')[1] } };
    const location = `${missing}/t`;
    expect(await storage.directoryExists(missing)).toBe(false);
    for (const method of ['findRoot', 'isEmpty', 'list']) {
      await expect(storage[method](location), method).rejects.toMatchObject(expected);
    }
    await expect(walked(storage, location)).rejects.toMatchObject(expected);
    await expect(storage.create(location, 'x')).rejects.toMatchObject(expected);
  });
}
