import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { type Insertable, type Selectable, sql } from 'kysely';
import type { Database, Queryable } from '../db/database.js';
import { ReadCache } from '../db/read-cache.js';
import { statement } from '../db/statement.js';
import { record } from '../events/record.js';
import type { Caller, Grants } from '../model/caller.js';
import { LakewardenError, notFound } from '../model/errors.js';
import { digestOf } from '../thrift/sasl.js';
import { credentialsOf } from '../thrift/token-file.js';
import { requireServerAdmin } from './authorize.js';
import { grantsText, isAmong, namesIn, parseGrants } from './grants.js';
import { checkGroupNames, checkUserName, GROUP_PREFIX } from './principals.js';

declare module '../events/record.js' {
  interface EventDetails {
    'token.create': { id: string; admin: boolean | undefined; groups: readonly string[] | undefined };
    'token.revoke': { id: string };
  }
}

interface TokensTable {
  id: string;
  /**
   * SHA-256 of the whole token. Its secret is 256 random bits, so a slow hash would add nothing.
   * For a `hive` token it is the digest that its sign-in needs, which is enough to sign in on the Hive port.
   */
  hash: string;
  /** A `session` is what a client gets in exchange for an `api` token. A `job` token reaches one table. */
  kind: 'api' | 'session' | 'job' | 'hive';
  principal: string;
  is_admin: number;
  /** A list in JSON. */
  group_names: string | null;
  /** The `api` token that a session ends with. */
  parent_id: string | null;
  table_id: number | null;
  comment: string | null;
  created_by: string;
  created_at: number;
  expires_at: number | null;
}

declare module '../db/tables.js' {
  interface Tables {
    tokens: TokensTable;
  }
}

export type TokenRow = Selectable<TokensTable>;

/** A token with what it may do now. An administrator's `grants` are empty, since it needs none. */
export type TokenInUse = Omit<TokenRow, 'comment' | 'created_by' | 'created_at'> & { readonly grants: Grants };

/** `secret` is shown once, and not stored. */
interface IssuedToken {
  readonly row: TokenRow;
  readonly secret: string;
}

interface NewToken {
  readonly principal: string;
  readonly admin?: boolean;
  /** It also carries the roles of these. */
  readonly groups?: readonly string[];
  /** Milliseconds. Without it, the token lasts until it is revoked. */
  readonly lifetime?: number;
  readonly comment?: string;
  /** For the Hive port, and no other. */
  readonly hive?: boolean;
}

/** The kinds that people create and revoke. */
const LISTED = ['api', 'hive'] as const;
const TOKEN = /^lw_([0-9a-f]{12})_[\w-]{43}$/;
/** A job's token is renewed while the job runs, so it outlives a dead server by no more than this. */
const JOB_TOKEN_LIFETIME = 5 * 60_000;

export function isOwnToken(text: string): boolean {
  return text.startsWith('lw_');
}

export function groupsOf({ group_names }: Pick<TokenRow, 'group_names'>): string[] | undefined {
  return group_names === null ? undefined : JSON.parse(group_names);
}

export function unauthenticated(message: string): LakewardenError {
  return new LakewardenError('unauthenticated', message);
}

function hashOf(secret: string): string {
  return createHash('sha256').update(secret).digest('hex');
}

async function issue(
  db: Queryable,
  fields: Omit<Insertable<TokensTable>, 'id' | 'hash' | 'created_at'>,
): Promise<IssuedToken> {
  const id = randomBytes(6).toString('hex');
  const secret = `lw_${id}_${randomBytes(32).toString('base64url')}`;
  await db.sql.deleteFrom('tokens').where('expires_at', '<', Date.now()).where('kind', 'not in', LISTED).execute();
  const hash = fields.kind === 'hive' ? digestOf(credentialsOf(secret)) : hashOf(secret);
  const values = { ...fields, id, hash, created_at: Date.now() };
  return { secret, row: await db.sql.insertInto('tokens').values(values).returningAll().executeTakeFirstOrThrow() };
}

/** All that a request needs, in one query. A session whose `api` token has been revoked is not found. */
const selectToken = statement((db, { id }: { id: string }) => {
  const principals = sql`select tokens.principal
    union all select ${sql.lit(GROUP_PREFIX)} || value from ${namesIn(db, sql`tokens.group_names`)}`;
  const held = sql`select entity_id, role from grants
    where tokens.table_id is null and tokens.is_admin = 0 and ${isAmong(db, 'grants.principal', principals)}
    union all select tokens.table_id, 'writer' where tokens.table_id is not null`;
  return db.sql
    .selectFrom('tokens')
    .select(['id', 'hash', 'kind', 'principal', 'is_admin', 'group_names', 'parent_id', 'table_id', 'expires_at'])
    .select(grantsText(db, held).as('grants'))
    .where('id', '=', id)
    .where(
      sql<boolean>`(parent_id is null or exists (select 1 from tokens parent where parent.id = tokens.parent_id))`,
    );
});

export class Tokens {
  readonly #db: Database;
  readonly #cache: ReadCache<TokenInUse | undefined>;

  constructor(db: Database) {
    this.#db = db;
    this.#cache = new ReadCache(db);
  }

  create(caller: Caller, request: NewToken): Promise<IssuedToken> {
    const { principal, admin = false, lifetime, comment, hive } = request;
    requireServerAdmin(caller, 'create tokens');
    checkUserName(principal);
    const groups = request.groups?.length ? [...new Set(request.groups)] : undefined;
    checkGroupNames(groups ?? []);
    return this.#db.transaction(async (tx) => {
      const expires_at = lifetime === undefined ? null : Date.now() + lifetime;
      const fields = { principal, comment, expires_at, is_admin: Number(admin), created_by: caller.principal };
      const issued = await issue(tx, { ...fields, group_names: JSON.stringify(groups), kind: hive ? 'hive' : 'api' });
      const detail = { id: issued.row.id, admin, groups };
      await record(tx, { caller, action: 'token.create', subject: principal, detail });
      return issued;
    });
  }

  list(caller: Caller): Promise<TokenRow[]> {
    requireServerAdmin(caller, 'list tokens');
    return this.#db.sql.selectFrom('tokens').selectAll().where('kind', 'in', LISTED).orderBy('created_at').execute();
  }

  /** Its sessions end with it, on every server at once. */
  revoke(caller: Caller, id: string): Promise<TokenRow> {
    requireServerAdmin(caller, 'revoke tokens');
    return this.#db.transaction(async (tx) => {
      const row = await tx.sql.deleteFrom('tokens').where('id', '=', id).returningAll().executeTakeFirst();
      // The text may be a whole token, which must not come back in a message.
      if (!row) throw notFound('token', id.slice(0, 15));
      await record(tx, { caller, action: 'token.revoke', subject: row.principal, detail: { id } });
      return row;
    });
  }

  /** The row of a token that is valid now. */
  async verify(secret: string): Promise<TokenInUse> {
    const id = TOKEN.exec(secret)?.[1];
    const row = id === undefined ? undefined : await this.#read(id);
    const matches = row && row.kind !== 'hive' && timingSafeEqual(Buffer.from(row.hash), Buffer.from(hashOf(secret)));
    if (!matches) throw unauthenticated('The token is unknown, or has been revoked');
    if (row.expires_at !== null && row.expires_at <= Date.now()) throw unauthenticated('The token has expired');
    return row;
  }

  /** The row of a `hive` token that is valid now. */
  async findForHive(id: string | undefined): Promise<TokenInUse | undefined> {
    const row = id === undefined ? undefined : await this.#read(id);
    return row?.kind === 'hive' && (row.expires_at === null || row.expires_at > Date.now()) ? row : undefined;
  }

  /** Trades an API token, or a session that is about to expire, for a new session. */
  async exchange(secret: string, lifetime: number): Promise<IssuedToken> {
    const given = await this.verify(secret);
    const parent = given.parent_id === null ? given : await this.#read(given.parent_id);
    if (parent?.kind !== 'api') throw unauthenticated("A job's token cannot be exchanged. Send it as it is");
    const { principal, is_admin, group_names } = parent;
    const expires_at = Math.min(Date.now() + lifetime, parent.expires_at ?? Number.POSITIVE_INFINITY);
    return issue(this.#db, {
      kind: 'session',
      principal,
      is_admin,
      group_names,
      parent_id: parent.id,
      created_by: principal,
      expires_at,
    });
  }

  /** A token that can read and write one table, until `ended` aborts. */
  async forJob(principal: string, tableId: number, ended: AbortSignal): Promise<string> {
    const expiry = (): { expires_at: number } => ({ expires_at: Date.now() + JOB_TOKEN_LIFETIME });
    const fields = { principal, is_admin: 0, table_id: tableId, created_by: principal };
    const { row, secret } = await issue(this.#db, { ...fields, ...expiry(), kind: 'job' });
    const db = this.#db;
    // If either statement fails, the expiry does its work.
    const renew = (): void =>
      void db.sql
        .updateTable('tokens')
        .set(expiry())
        .where('id', '=', row.id)
        .execute()
        .catch(() => {});
    const timer = setInterval(renew, JOB_TOKEN_LIFETIME / 5).unref();
    const end = (): void => {
      clearInterval(timer);
      db.sql
        .deleteFrom('tokens')
        .where('id', '=', row.id)
        .execute()
        .catch(() => {});
    };
    if (ended.aborted) end();
    else ended.addEventListener('abort', end, { once: true });
    return secret;
  }

  #read(id: string): Promise<TokenInUse | undefined> {
    return this.#cache.get(id, async () => {
      const [row] = (await selectToken(this.#db, { id })).rows;
      return row && { ...row, grants: parseGrants(row.grants) };
    });
  }
}
