// Tells a folder from another at the same path, such as the bare mount point of a volume, or a copy.
import { stat } from 'node:fs/promises';
import { unlessMissing } from './local-paths.js';
import type { Claim } from './storage.js';

/** The device's number is no part of it, since that changes with a reboot and differs between the clients of a share. */
interface Mark {
  readonly inode: string;
  /** In nanoseconds. 0 on a file system that does not record it. */
  readonly born: string;
}

interface Identity {
  readonly root?: Mark;
  readonly folder?: Mark;
  /** The folder is on another volume than its root. */
  readonly mounted: boolean;
}

async function look(resolved: string, root: string): Promise<Identity> {
  const [inner, outer] = await Promise.all(
    [resolved, root].map((path) => unlessMissing('read', path, stat(path, { bigint: true }))),
  );
  const [folder, above] = [inner, outer].map(
    (found) => found && { inode: `${found.ino}`, born: `${found.birthtimeNs}` },
  );
  return { root: above, folder, mounted: inner !== undefined && inner.dev !== outer?.dev };
}

function isSame(a: Mark | undefined, b: Mark | undefined): boolean {
  return a !== undefined && a.inode === b?.inode && a.born === b.born;
}

export async function identifyFolder(resolved: string, root: string): Promise<string> {
  return JSON.stringify(await look(resolved, root));
}

export async function findFolderChange({ resolved, root, identity, mayBeRemade }: Claim): Promise<string | undefined> {
  const claimed: Identity = JSON.parse(identity);
  const now = await look(resolved, root);
  if (isSame(claimed.folder, now.folder)) return undefined;
  if (!isSame(claimed.root, now.root)) return `${root} is not the folder that it was when ${resolved} was claimed`;
  const onSameVolume = !claimed.mounted && !now.mounted;
  if (onSameVolume && !now.folder) return undefined;
  // A folder that is older than the claim was not made at this path, but moved or mounted here.
  const [born, before] = [BigInt(now.folder?.born ?? 0), BigInt((claimed.folder ?? claimed.root)?.born ?? 0)];
  // File times advance in steps of milliseconds, so one made in the same step as the claimed folder may be the older.
  const madeSince = claimed.folder && before > 0n ? born > before : born >= before;
  if (onSameVolume && madeSince && (mayBeRemade || !claimed.folder)) return undefined;
  return `${resolved} is not the folder that was claimed`;
}
