import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { createStorage } from '../../src/storage/create-storage.js';
import { storageSuite, walked } from './suite.js';

async function open() {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'lakewarden-storage-')));
  onTestFinished(() => rmSync(root, { recursive: true }));
  const put = async (path, content = 'x') => {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), content);
  };
  return { storage: createStorage({}), root, put };
}

describe('local storage', () => {
  storageSuite(open);

  it('resolves every spelling and link, also of a place that does not exist yet', async () => {
    const { storage, root } = await open();
    mkdirSync(`${root}/real/deep`, { recursive: true });
    symlinkSync('real', `${root}/alias`);
    symlinkSync(`${root}/real/deep`, `${root}/deep`);
    symlinkSync('deep/../new', `${root}/dangling`);
    for (const spelling of [`file:${root}/alias/new/t/`, `file://${root}//real/./x/../new/t`, `${root}/dangling/t`]) {
      expect(await storage.resolve(spelling)).toBe(`${root}/real/new/t`);
    }
    expect(await storage.resolve(`${root}/alias`)).toBe(`${root}/real`);
  });

  it('reads the file that a path with dots resolves to', async () => {
    const { storage, root, put } = await open();
    await put('t/f', 'inside');
    await put('other/f', 'outside');
    await put('other/deep/g');
    symlinkSync(`${root}/other/deep`, `${root}/t/link`);
    expect(await storage.resolve(`${root}/t/link/../f`)).toBe(`${root}/t/f`);
    expect(String(await storage.read(`${root}/t/link/../f`))).toBe('inside');
  });

  it('refuses locations that lead nowhere', async () => {
    const { storage, root, put } = await open();
    await put('file');
    symlinkSync('loop', `${root}/loop`);
    await expect(storage.resolve(`${root}/loop/t`)).rejects.toMatchObject({ type: 'invalid' });
    await expect(storage.resolve(`${root}/${'x'.repeat(300)}`)).rejects.toThrow('name too long');
    await expect(storage.findRoot(`${root}/file/a/t`)).rejects.toThrow(`lies below the file ${root}/file`);
    await expect(storage.create(`${root}/file/f`, '')).rejects.toThrow('a file is in its way');
    await expect(storage.list('relative/path')).rejects.toThrow('must be an absolute path');
    await expect(storage.list('hdfs://bucket/x')).rejects.toThrow("unknown storage scheme 'hdfs'");
    await expect(storage.list(`${root}/a\0b`)).rejects.toThrow('NUL');
  });

  it('finds the deepest existing directory above a location', async () => {
    const { storage, root } = await open();
    expect(await storage.findRoot(`${root}/a/b/t`)).toBe(root);
    await storage.makeDirectory(`${root}/a/b/t`);
    expect(await storage.findRoot(`${root}/a/b/t`)).toBe(`${root}/a/b`);
    expect(await storage.isEmpty(`${root}/a`)).toBe(true);
  });

  it('reports and deletes links without following them', async () => {
    const { storage, root, put } = await open();
    await put('other/f');
    mkdirSync(`${root}/other/empty`);
    mkdirSync(`${root}/t`);
    symlinkSync(`${root}/other`, `${root}/t/link`);
    expect(await storage.list(`${root}/t`)).toEqual([{ name: 'link', kind: 'link' }]);
    expect(await walked(storage, `${root}/t`)).toEqual([`${root}/t/link`]);
    expect(await storage.isEmpty(`${root}/t`)).toBe(false);
    await expect(storage.deleteFiles(`${root}/t`, [`${root}/t/link/f`])).rejects.toThrow('through a link');
    await storage.removeEmptyDirectories(`${root}/t`);
    await storage.deleteFiles(`${root}/t`, [`${root}/t/link`]);
    await storage.removeEmptyDirectories(`${root}/t`);
    expect(['t', 'other/f', 'other/empty'].map((path) => existsSync(join(root, path)))).toEqual([false, true, true]);
  });

  it('deletes nothing once a link has taken the place of the directory', async () => {
    const { storage, root, put } = await open();
    await put('other/f');
    mkdirSync(`${root}/other/empty`);
    symlinkSync(`${root}/other`, `${root}/t`);
    await expect(storage.deleteFiles(`${root}/t`, [`${root}/t/f`])).rejects.toThrow('through a link');
    await expect(storage.removeEmptyDirectories(`${root}/t`)).rejects.toThrow('through a link');
    expect(await storage.list(`${root}/other`)).toHaveLength(2);
  });

  it('removes only the directories that hold no file', async () => {
    const { storage, root, put } = await open();
    await put('t/kept/deep/f');
    for (let i = 0; i < 100; i++) mkdirSync(`${root}/t/${i}/a/b`, { recursive: true });
    await storage.removeEmptyDirectories(`${root}/t`);
    await storage.removeEmptyDirectories(`${root}/none`);
    expect(await storage.list(`${root}/t`)).toEqual([{ name: 'kept', kind: 'directory' }]);
  });

  it('reports a deletion that failed', async () => {
    const { storage, root, put } = await open();
    await put('t/directory/f');
    await expect(storage.deleteFiles(`${root}/t`, [`${root}/t/directory`])).rejects.toMatchObject({
      type: 'unavailable',
      message: expect.stringContaining(`Cannot delete ${root}/t/directory`),
    });
  });

  it('does not wait on a named pipe', async () => {
    const { storage, root } = await open();
    execFileSync('mkfifo', [`${root}/pipe`]);
    await expect(storage.read(`${root}/pipe`)).rejects.toMatchObject({ type: 'not-found' });
  });
});
