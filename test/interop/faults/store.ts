// The tables' storage, as clients and checks see it: round the proxies and the servers. A key is a path below the root.
import { existsSync, mkdirSync, readdirSync, readFileSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { DeleteObjectCommand, GetObjectCommand, PutObjectCommand } from '@aws-sdk/client-s3';
import { tempFolder } from '../../support/database.js';
import { createBucket, listKeys, s3Client } from '../../support/interop.js';

export interface Store {
  /** The root's location, and then other ways to write it. */
  readonly roots: string[];
  put(key: string, content: Buffer | string): Promise<unknown>;
  /** Undefined for a missing file. */
  get(key: string): Promise<Buffer | undefined>;
  remove(key: string): Promise<unknown>;
  list(prefix?: string): Promise<string[]>;
  /** Removes the folders in a location that holds no file. S3 has none. */
  removeFolders?(prefix: string): void;
}

export function keyOf(location: string): string {
  return location.replace(/^(s3[an]?:\/\/[^/]+|.*\/local-lake)\//, '');
}

export function prefixOf(location: string): string {
  return keyOf(location).replace(/\/*$/, '/');
}

export async function bucketStore(): Promise<Store & { bucket: string }> {
  const Bucket = await createBucket();
  return {
    bucket: Bucket,
    roots: [`s3://${Bucket}`, `s3a://${Bucket}`],
    put: (Key, Body) => s3Client().send(new PutObjectCommand({ Bucket, Key, Body })),
    async get(Key) {
      try {
        const { Body } = await s3Client().send(new GetObjectCommand({ Bucket, Key }));
        return Buffer.from(await Body.transformToByteArray());
      } catch (error) {
        if (error.name === 'NoSuchKey') return undefined;
        throw error;
      }
    },
    remove: (Key) => s3Client().send(new DeleteObjectCommand({ Bucket, Key })),
    list: (prefix) => listKeys(Bucket, prefix),
  };
}

/** A server may remove a file or a folder at any moment. */
function unlessMissing<T>(act: () => T): T | undefined {
  try {
    return act();
  } catch (error) {
    if (error.code === 'ENOENT') return undefined;
    throw error;
  }
}

export async function folderStore(): Promise<Store> {
  const root = join(await tempFolder(), 'local-lake');
  mkdirSync(root);
  const list = (prefix = ''): string[] =>
    (unlessMissing(() => readdirSync(join(root, prefix), { withFileTypes: true })) ?? []).flatMap((entry) =>
      entry.isDirectory() ? list(`${prefix}${entry.name}/`) : prefix + entry.name,
    );
  return {
    roots: [root, `file://${root}`, `file:${root}`],
    async put(key, content) {
      const file = join(root, key);
      const write = () => {
        mkdirSync(dirname(file), { recursive: true });
        writeFileSync(file, content);
        return true;
      };
      return unlessMissing(write) ?? write();
    },
    get: async (key) => unlessMissing(() => readFileSync(join(root, key))),
    /** As on S3, a folder goes with its last file. */
    async remove(key) {
      const folder = dirname(join(root, key));
      rmSync(join(root, key), { force: true });
      if (existsSync(folder) && readdirSync(folder).length === 0) rmdirSync(folder);
    },
    list: async (prefix) => list(prefix),
    removeFolders(prefix) {
      const folder = join(root, prefix);
      for (const name of unlessMissing(() => readdirSync(folder)) ?? [])
        rmSync(join(folder, name), { recursive: true });
    },
  };
}
