import { mkdirSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { onTestFinished, vi } from 'vitest';
import { filesIn } from '../iceberg/support.js';

export const DAY = 86_400_000;

export const folderOf = ({ location }) => location.replace(/^file:|\/$/g, '');

export function fill(folder: string, files: Record<string, number>) {
  for (const [name, size] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), Buffer.alloc(size));
  }
}

/** What the file system itself says. */
export function onDisk(...folders: string[]) {
  const sizes = folders.flatMap(filesIn).map((file) => statSync(file).size);
  return { files: sizes.length, bytes: sizes.reduce((sum, size) => sum + size, 0) };
}

/** The last line of a refresh. */
export async function refresh(client, scope = {}) {
  let last: unknown;
  for await (const line of client.refreshUsage(scope)) last = line;
  return last;
}

/** Creates a Parquet table with one file of this size, and returns its folder. */
export async function createFilled(client, name: string, size: number, more = {}) {
  const folder = folderOf(await client.createTable({ name, format: 'parquet', columns: 'id long', ...more }));
  fill(folder, { 'part-0': size });
  return folder;
}

export async function bytesBy(client, by: string, more = {}, field = 'bytes') {
  const { items } = await client.getUsage({ by, ...more });
  return Object.fromEntries(items.map((item) => [item.key, item[field]]));
}

/** Sets the date, which then runs on. Timers stay real. */
export function travelTo(time: string | number) {
  if (!vi.isFakeTimers()) {
    vi.useFakeTimers({ toFake: ['Date'], shouldAdvanceTime: true, advanceTimeDelta: 1 });
    onTestFinished(() => void vi.useRealTimers());
  }
  vi.setSystemTime(new Date(time));
}
