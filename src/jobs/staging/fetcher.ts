import { createWriteStream } from 'node:fs';
import { copyFile, symlink } from 'node:fs/promises';
import type { IncomingMessage } from 'node:http';
import { pipeline } from 'node:stream/promises';
import { codeOf, invalid, unavailable } from '../../model/errors.js';
import type { FileInfo, Storage } from '../../storage/storage.js';
import { formatDuration } from '../../support/duration.js';
import { withAbort } from '../../support/time-limit.js';
import type { JobSettings } from '../settings.js';
import { openUrl } from './http.js';
import { sizeOfLocalFile } from './local-files.js';
import type { Source } from './source.js';

type FetchSettings = Pick<JobSettings, 'maxFileSize' | 'fetchTimeout' | 'allowedHosts'>;

const PART_BYTES = 16 * 1024 * 1024;

/** Brings files to a staging directory, within the limits. Its messages follow "cannot be used: ". */
export class Fetcher {
  readonly #storage: Storage;
  readonly #settings: FetchSettings;

  constructor(storage: Storage, settings: FetchSettings) {
    this.#storage = storage;
    this.#settings = settings;
  }

  /** Throws unless the file is there and small enough. Downloads nothing. */
  async check(source: Source, cancel: AbortSignal): Promise<void> {
    if (source.kind === 'local') return this.#checkLocal(source.path);
    await this.#inTime(cancel, async (signal) => {
      if (source.kind === 'object') await this.#statObject(source.location, signal);
      // Not HEAD, which a signed URL refuses.
      else (await this.#open(source.url, signal)).destroy();
    });
  }

  /** A local file is linked, unless `copy` is set. */
  async fetch(source: Source, target: string, copy: boolean, cancel: AbortSignal): Promise<void> {
    if (source.kind === 'local') {
      await this.#checkLocal(source.path);
      return copy ? copyFile(source.path, target) : symlink(source.path, target);
    }
    await this.#inTime(cancel, async (signal) => {
      const content =
        source.kind === 'object' ? this.#readObject(source.location, signal) : this.#readUrl(source.url, signal);
      await pipeline(content, createWriteStream(target, { flags: 'wx' }), { signal });
    });
  }

  async #inTime(cancel: AbortSignal, work: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const { fetchTimeout } = this.#settings;
    const timedOut = (): Error =>
      unavailable(`it did not arrive within ${formatDuration(fetchTimeout)} (the setting jobs.fetchTimeout)`);
    await withAbort({ signals: [cancel], afterMs: fetchTimeout, timedOut }, (signal) =>
      work(signal).catch((error: unknown) => Promise.reject(signal.aborted && !cancel.aborted ? signal.reason : error)),
    );
  }

  #checkSize(size: number): void {
    const { maxFileSize } = this.#settings;
    if (size > maxFileSize) throw invalid(`it is larger than ${maxFileSize} bytes (the setting jobs.maxFileSize)`);
  }

  async #checkLocal(path: string): Promise<void> {
    this.#checkSize(await sizeOfLocalFile(path));
  }

  async #open(url: URL, signal: AbortSignal): Promise<IncomingMessage> {
    const response = await openUrl(url, this.#settings.allowedHosts, signal);
    try {
      this.#checkSize(Number(response.headers['content-length'] ?? 0));
    } catch (error) {
      response.destroy();
      throw error;
    }
    return response;
  }

  async *#readUrl(url: URL, signal: AbortSignal): AsyncIterable<Buffer> {
    let size = 0;
    try {
      for await (const chunk of await this.#open(url, signal)) {
        size += chunk.length;
        this.#checkSize(size);
        yield chunk;
      }
    } catch (error) {
      throw codeOf(error) === 'ECONNRESET' ? unavailable(`the connection broke after ${size} bytes`, error) : error;
    }
  }

  async #statObject(location: string, signal: AbortSignal): Promise<FileInfo> {
    const info = await this.#storage.stat(location, { signal });
    if (!info) throw invalid('it does not exist');
    this.#checkSize(info.size);
    return info;
  }

  async *#readObject(location: string, signal: AbortSignal): AsyncIterable<Buffer> {
    const before = await this.#statObject(location, signal);
    for (let start = 0; start < before.size; start += PART_BYTES) {
      yield await this.#storage.read(location, { start, end: Math.min(start + PART_BYTES, before.size), signal });
    }
    const after = await this.#storage.stat(location, { signal });
    if (after?.size !== before.size || after.modifiedAt !== before.modifiedAt) {
      throw unavailable('it was replaced while it was being fetched');
    }
  }
}
