// Tries on a real store what the server will rely on. It deletes only files that it has just written.
import { randomUUID } from 'node:crypto';
import { hasType, messageOf } from '../model/errors.js';
import { joinLocation, parseLocation } from '../model/location.js';
import { createStorage } from './create-storage.js';
import { tryS3Credentials } from './s3-trial.js';
import type { StorageSettings } from './stores.js';

export type ProbeStep = 'reach' | 'write' | 'conditional write' | 'listing' | 'delete' | 'vending';

export interface ProbeResult {
  readonly step: ProbeStep;
  /** Absent if the step worked. */
  readonly error?: string;
  readonly note?: string;
}

const CONTENT = 'Written by lakewarden doctor, and safe to delete.\n';

export class StorageProbe {
  readonly #storage: ReturnType<typeof createStorage>;

  constructor(settings: StorageSettings) {
    this.#storage = createStorage(settings);
  }

  storeAt(location: string): string {
    return this.#storage.stores.at(location).name;
  }

  /** The steps that ran below a normalized location. None if it is a local folder that does not exist. */
  async run(place: string, signal: AbortSignal): Promise<ProbeResult[]> {
    const storage = this.#storage;
    const results: ProbeResult[] = [];
    const attempt = async (step: ProbeStep, work: () => Promise<unknown>): Promise<boolean> => {
      const result = await work().then(
        (note): ProbeResult => ({ step, note: typeof note === 'string' ? note : undefined }),
        (error: unknown): ProbeResult => ({ step, error: messageOf(error) }),
      );
      results.push(result);
      return result.error === undefined;
    };
    // A write would make the folder, and so hide that a volume is not mounted.
    if (parseLocation(place).scheme === 'file' && !(await storage.directoryExists(place).catch(() => true))) return [];
    const scratch = joinLocation(await storage.resolve(place), `_lakewarden-doctor-${randomUUID()}`);
    const inside = joinLocation(scratch, 'table');
    const [file, vendedFile, neighbour] = [`${inside}/file`, `${inside}/vended`, `${inside}_2/file`];
    const listed = async (): Promise<string[]> => {
      const found: string[] = [];
      for await (const batch of storage.walk(scratch, { signal })) found.push(...batch.map((one) => one.location));
      return found;
    };

    const reached = await attempt('reach', async () => void (await storage.findRoot(scratch, { signal })));
    if (!reached || !(await attempt('write', () => storage.create(file, CONTENT, { signal })))) return results;
    await attempt('conditional write', async () => {
      const outcome = await storage.create(file, 'A second write', { signal }).catch((error: unknown) => error);
      if (outcome instanceof Error && !hasType(outcome, 'already-exists')) throw outcome;
      if (!outcome || String(await storage.read(file, { signal })) !== CONTENT) {
        throw new Error('The store let a second write replace the file');
      }
    });
    await attempt('listing', async () => {
      if (!(await listed()).includes(file)) throw new Error('The listing lacks a file that was just written');
      if (await storage.isEmpty(inside, { signal })) throw new Error('A folder with a file in it is listed as empty');
    });
    const { vending } = storage.stores.at(scratch);
    if (vending) {
      await attempt('vending', async () => {
        const { properties } = await vending.vend('doctor', [inside], true);
        if (!properties['s3.access-key-id']) return 'issued, but not tried';
        return tryS3Credentials(properties, vendedFile, neighbour, signal);
      });
    }
    // Without the signal, so that a caller who gives up leaves nothing behind.
    await attempt('delete', async () => {
      await storage.deleteFiles(scratch, [file, vendedFile, neighbour]).catch((error: unknown) => {
        throw new Error(`${messageOf(error)}. Remove ${scratch} by hand`);
      });
      if (await storage.stat(file)) throw new Error(`The store confirmed the deletion, but still has ${file}`);
      await storage.removeEmptyDirectories(scratch);
    });
    return results;
  }

  close(): void {
    this.#storage.close();
  }
}
