import fs from 'node:fs';
import promises from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { createStorage } from '../../src/storage/create-storage.js';
import { replaceBuiltIn } from '../support/built-ins.js';
import { walked } from './suite.js';

const storage = createStorage({});
const failure = (code, path) => Object.assign(new Error(code), { code, path });
let root: string;

beforeEach(() => {
  root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'lakewarden-storage-')));
  fs.mkdirSync(`${root}/sub`);
});

afterEach(() => fs.rmSync(root, { recursive: true }));

/** Makes listing `sub` give this error, or these names. Permissions would not stop root. */
function breakListing(answer) {
  replaceBuiltIn(fs, 'readdir', (path, options, done) => {
    if (path !== `${root}/sub`) {
      promises.readdir(path, options).then((entries) => done(null, entries), done);
    } else if (answer instanceof Error) done(answer);
    else
      done(
        null,
        answer.map((name) => ({ name, isDirectory: () => false, isSymbolicLink: () => false })),
      );
  });
}

it('never takes an unreadable directory for an empty one', async () => {
  breakListing(failure('EACCES', `${root}/sub`));
  const expected = { type: 'unavailable', message: `Cannot list ${root}/sub: permission denied` };
  await expect(storage.list(`${root}/sub`)).rejects.toMatchObject(expected);
  await expect(storage.isEmpty(root)).rejects.toMatchObject(expected);
  await expect(walked(storage, root)).rejects.toMatchObject(expected);
});

it('does not take a directory for missing because one of its entries vanished', async () => {
  breakListing(failure('ENOENT', `${root}/sub/gone`));
  await expect(storage.list(`${root}/sub`)).rejects.toMatchObject({ type: 'unavailable' });
});

it('passes over a file that was deleted during a walk, but not one whose name cannot be read', async () => {
  breakListing(['gone']);
  expect(await walked(storage, root)).toEqual([]);
  breakListing(['caf\uFFFD']);
  await expect(walked(storage, root)).rejects.toThrow('not valid UTF-8');
});

it('writes on a file system without hard links', async () => {
  replaceBuiltIn(promises, 'link', () => Promise.reject(failure('ENOTSUP')));
  await storage.create(`${root}/sub/f`, 'first');
  await expect(storage.create(`${root}/sub/f`, 'second')).rejects.toMatchObject({ type: 'already-exists' });
  expect(fs.readdirSync(`${root}/sub`)).toEqual(['f']);
  expect(fs.readFileSync(`${root}/sub/f`, 'utf8')).toBe('first');
});

it('leaves nothing behind when a write fails', async () => {
  replaceBuiltIn(promises, 'link', () => Promise.reject(failure('ENOSPC')));
  await expect(storage.create(`${root}/sub/f`, 'x')).rejects.toThrow('no space left on device');
  expect(fs.readdirSync(`${root}/sub`)).toEqual([]);
});

it('syncs each directory that gains an entry before a write returns, also when writes share the sync', async () => {
  // A directory is closed once it is synced.
  const synced: number[] = [];
  const { closeSync } = fs;
  replaceBuiltIn(fs, 'closeSync', (descriptor) => {
    synced.push(fs.fstatSync(descriptor).ino);
    closeSync(descriptor);
  });
  const timesSynced = (path) => synced.filter((inode) => inode === fs.statSync(path).ino).length;
  const write = async (table) => {
    const before = timesSynced(`${root}/sub`);
    await storage.create(`${root}/sub/${table}/metadata/file`, 'x', { unseen: true });
    expect([`${table}/metadata`, table].map((folder) => timesSynced(`${root}/sub/${folder}`))).toEqual([1, 1]);
    expect(timesSynced(`${root}/sub`)).toBeGreaterThan(before);
  };
  await Promise.all(Array.from({ length: 20 }, (_, i) => write(`t${i}`)));
  await write('last');
  expect(timesSynced(root)).toBe(0);
});
