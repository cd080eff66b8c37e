// A failover or a firewall can leave connections open that will never answer, or lead new ones to a standby.
import pg from 'pg';
import { codeOf, messageOf, unavailable } from '../../model/errors.js';
import { Session } from './session.js';

export interface SessionSettings {
  readonly url: string;
  readonly timeout: number;
  /** Accepts a server that takes no writes. */
  readonly readOnly?: boolean;
}

interface Activity {
  readonly name: string | null;
  readonly state: string | null;
}

const MAX_SESSIONS = 10;
/** How often to look for silent sessions, and how long one must have waited to be asked about. */
const WATCH_INTERVAL = 1000;
const CHECK_LIMIT = 3000;

const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(VERIFY_LEAF_SIGNATURE|GET_ISSUER_CERT)/;
const READ_ACTIVITY = 'select application_name as name, state from pg_stat_activity where datname = current_database()';
const END_TRANSACTIONS = `select pg_terminate_backend(pid) from pg_stat_activity
  where datname = current_database() and application_name like any($1) and state like 'idle in transaction%'`;

/** `psql` checks no certificate under `sslmode=require`, so a URL that works there may fail here. */
function adviceOn(error: unknown): string {
  const code = codeOf(error) ?? '';
  if (code === 'ERR_TLS_CERT_ALTNAME_INVALID') {
    return '. Use a host name that the certificate has or, to check only who signed it, add uselibpqcompat=true&sslmode=verify-ca to the URL';
  }
  return UNTRUSTED.test(code)
    ? ". Unlike psql, Lakewarden checks the certificate under sslmode=require too. Add sslrootcert=FILE to the URL, with your CA's certificate, or use sslmode=no-verify to encrypt without the check"
    : '';
}

/** The pool of connections, which replaces those that have become useless. */
export class Sessions {
  readonly #settings: SessionSettings;
  readonly #config: pg.ClientConfig;
  readonly #pool: pg.Pool;
  readonly #open = new Set<Session>();
  readonly #timer: NodeJS.Timeout;
  /** Those that the last check found waiting for nothing, each with its state at the time. */
  #doubted = new Map<Session, string>();
  /** Tags of broken sessions, whose transactions the server may still hold open. */
  #lost: string[] = [];
  #checking: Session | undefined;
  #distrustedBefore = 0;

  constructor(settings: SessionSettings) {
    const open = this.#open;
    this.#settings = settings;
    // A pooler refuses any further setting that is sent on connecting.
    this.#config = { connectionString: settings.url, application_name: 'lakewarden', keepAlive: true };
    this.#pool = new pg.Pool({
      ...this.#config,
      max: MAX_SESSIONS,
      connectionTimeoutMillis: settings.timeout,
      onConnect: (session) => this.#refuseStandby(session as Session),
      Client: class extends Session {
        constructor(config?: pg.ClientConfig) {
          super(config);
          open.add(this);
          this.once('end', () => open.delete(this));
        }
      },
    });
    this.#pool.on('error', () => {});
    this.#timer = setInterval(() => this.#watch(), WATCH_INTERVAL).unref();
  }

  async acquire(): Promise<Session & pg.PoolClient> {
    for (;;) {
      const session = (await this.#pool.connect().catch((error) => {
        throw unavailable(`Cannot connect to the database: ${messageOf(error)}${adviceOn(error)}`, error);
      })) as Session & pg.PoolClient;
      if (session.openedAt >= this.#distrustedBefore) return session;
      session.drop();
      session.release(true);
    }
  }

  release(session: Session & pg.PoolClient, broken: boolean): void {
    if (broken) {
      this.#lost = [...this.#lost, session.tag].slice(-10 * MAX_SESSIONS);
      session.drop();
    }
    session.release(broken);
  }

  /** What has happened to one session has most likely happened to all, so none that is open now is handed out again. */
  distrustAll(): void {
    this.#distrustedBefore = performance.now();
  }

  async close(): Promise<void> {
    await this.#pool.end();
    clearInterval(this.#timer);
    this.#checking?.drop();
  }

  async #refuseStandby(session: Session): Promise<void> {
    const { timeout, readOnly } = this.#settings;
    const ask = session.batchOf([{ text: "select where current_setting('transaction_read_only') = 'on'" }]);
    if ((await session.send(ask, timeout)).count > 0 && !readOnly) throw new Error('the server is read-only');
  }

  #watch(): void {
    const longAgo = performance.now() - WATCH_INTERVAL;
    const waiting = [...this.#open].filter(({ waitingSince = longAgo }) => waitingSince < longAgo);
    if (waiting.length === 0 || this.#checking) return;
    void this.#check(waiting).catch(() => {});
  }

  /**
   * A slow query and a dead connection look the same from here, so a new connection asks what the server is doing for
   * each. Without an answer, they wait for their time limit.
   */
  async #check(waiting: readonly Session[]): Promise<void> {
    const progressOf = (session: Session): string =>
      `${session.waitingSince} ${Reflect.get(session.connection.stream, 'bytesRead')}`;
    const before = new Map(waiting.map((session) => [session, progressOf(session)]));
    const asker = new Session({ ...this.#config, connectionTimeoutMillis: CHECK_LIMIT });
    this.#checking = asker;
    try {
      await asker.connect();
      await this.#refuseStandby(asker);
      const all = (await asker.send(asker.batchOf([{ text: READ_ACTIVITY }]), CHECK_LIMIT)).rows as Activity[];
      const isAtWork = ({ tag }: Session): boolean =>
        all.some(({ name, state }) => name?.includes(tag) && !state?.startsWith('idle'));
      // A proxy that hides the names would make every session look dead.
      if (!isAtWork(asker)) return;
      const unserved = [...before].filter(([session, was]) => !isAtWork(session) && progressOf(session) === was);
      // The first time, its reply may just be on its way.
      const silent = unserved.filter(([session, was]) => this.#doubted.get(session) === was);
      this.#doubted = new Map(unserved);
      if (silent.length > 0) this.distrustAll();
      for (const [session] of silent) session.drop('its connection has fallen silent');
      const names = [...this.#lost, ...silent.map(([{ tag }]) => tag)].map((tag) => `%${tag}%`);
      if (names.length > 0) await asker.send(asker.batchOf([{ text: END_TRANSACTIONS, values: [names] }]), CHECK_LIMIT);
    } finally {
      asker.drop();
      this.#checking = undefined;
    }
  }
}
