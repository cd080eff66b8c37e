import { randomBytes } from 'node:crypto';
import pg from 'pg';
import { Batch, type Reply, type Step } from './batch.js';

/** PostgreSQL keeps 63 bytes of an application's name, and the tag must be among them. */
const MAX_NAME_LENGTH = 40;

/** One connection to PostgreSQL. */
export class Session extends pg.Client {
  /** It ends the session's `application_name`. Behind a pooler, nothing else tells which process serves a session. */
  readonly tag = randomBytes(6).toString('hex');
  readonly openedAt = performance.now();
  /** Since when it has been waiting for the server, to connect or for a reply. */
  waitingSince: number | undefined = this.openedAt;
  /** When it last had PostgreSQL plan its prepared statements anew. */
  plannedAt = this.openedAt;
  readonly #prepared = new Set<string>();

  constructor(config?: pg.ClientConfig) {
    super(config);
    // The name may come from the URL, which the library has only now read.
    const settings = Reflect.get(this, 'connectionParameters') as { application_name: string };
    settings.application_name = `${settings.application_name.slice(0, MAX_NAME_LENGTH)} ${this.tag}`;
    // A connection that breaks between queries would otherwise end the process. Its next query reports it.
    this.on('error', () => {});
  }

  batchOf(steps: readonly Step[]): Batch {
    return new Batch(steps, this.#prepared);
  }

  async send(batch: Batch, timeout: number): Promise<Reply> {
    this.waitingSince = performance.now();
    const timer = setTimeout(() => this.drop('it did not answer in time'), timeout);
    try {
      return await this.query(batch).reply;
    } finally {
      clearTimeout(timer);
      this.waitingSince = undefined;
    }
  }

  /** Closes without a goodbye, which a silent server would never answer. Whatever waits fails with `reason`. */
  drop(reason?: string): void {
    this.connection.stream.destroy(reason === undefined ? undefined : new Error(reason));
  }
}
