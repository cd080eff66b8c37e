// Tries on a real store what the server will rely on. It deletes only files that it has just written.
import { randomUUID } from 'node:crypto';
import { hasType, messageOf } from '../model/errors.js';
import { isOnDisk, joinLocation } from '../model/location.js';
import { adviceOn, type ProbeStep } from './advice.js';
import { createStorage } from './create-storage.js';
import { refusalOf } from './refusal.js';
import type { Vending } from './store-access.js';
import type { StorageSettings } from './stores.js';

export interface ProbeResult {
  readonly step: ProbeStep;
  /** Absent if the step worked. With `chosen`, it works as the settings ask, but is unsafe. */
  readonly problem?: { readonly detail: string; readonly advice: string; readonly chosen?: boolean };
}

const CONTENT = 'Written by lakewarden doctor, and safe to delete.\n';

/** Throws unless credentials for `location` can write `inside` it, and cannot write `outside`. */
async function tryVending(
  vending: Vending,
  location: string,
  inside: string,
  outside: string,
  signal: AbortSignal,
): Promise<ProbeResult['problem']> {
  const { properties } = await vending.vend('doctor', [location], true);
  await vending.writeWith(properties, inside, signal).catch((error: unknown) => {
    throw new Error(`The credentials cannot write inside their location: ${messageOf(error)}`);
  });
  const { tooWide } = vending;
  if (tooWide) return { detail: `Credentials reach ${tooWide.reach}`, advice: tooWide.advice, chosen: true };
  try {
    await vending.writeWith(properties, outside, signal);
  } catch (error) {
    if (refusalOf(error)?.status === 403) return undefined;
    throw error;
  }
  throw new Error('The credentials can write outside their location');
}

export class StorageProbe {
  readonly #settings: StorageSettings;
  readonly #storage: ReturnType<typeof createStorage>;

  constructor(settings: StorageSettings) {
    this.#settings = settings;
    this.#storage = createStorage(settings);
  }

  /** Undefined if no store serves the location. */
  storeAt(location: string): string | undefined {
    try {
      return this.#storage.stores.at(location).name;
    } catch (error) {
      if (hasType(error, 'invalid')) return undefined;
      throw error;
    }
  }

  resolve(location: string): Promise<string> {
    return this.#storage.resolve(location);
  }

  /** The steps that ran below a normalized location. None if it is a local folder that does not exist. */
  async run(place: string, signal: AbortSignal): Promise<ProbeResult[]> {
    const storage = this.#storage;
    const results: ProbeResult[] = [];
    const { name, vending } = storage.stores.at(place);
    const attempt = async (
      step: ProbeStep,
      work: () => Promise<ProbeResult['problem']> | Promise<void>,
    ): Promise<boolean> => {
      const problem = await work().catch((error: unknown) => {
        const detail = messageOf(error);
        return { detail, advice: adviceOn(this.#settings, name, place, step, detail) };
      });
      results.push({ step, problem: problem ?? undefined });
      return !problem;
    };
    // A write would make the folder, and so hide that a volume is not mounted.
    if (isOnDisk(place) && !(await storage.directoryExists(place).catch(() => true))) return [];
    const scratch = joinLocation(await storage.resolve(place), `_lakewarden-doctor-${randomUUID()}`);
    const inside = joinLocation(scratch, 'table');
    const [file, vendedFile, neighbour] = [`${inside}/file`, `${inside}/vended`, `${inside}_2/file`];
    const listed = async (): Promise<string[]> => {
      const found: string[] = [];
      for await (const batch of storage.walk(scratch, { signal })) found.push(...batch.map((one) => one.location));
      return found;
    };

    const reached = await attempt('reach', async () => void (await storage.findRoot(scratch, { signal })));
    if (!reached || !(await attempt('write', async () => void (await storage.create(file, CONTENT, { signal })))))
      return results;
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
    if (vending) await attempt('vending', () => tryVending(vending, inside, vendedFile, neighbour, signal));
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
