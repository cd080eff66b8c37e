import { GROUP_PREFIX } from '../../access/principals.js';
import { groupsOf, type TokenRow, type Tokens } from '../../access/tokens.js';
import type { Catalog } from '../../catalog/catalog.js';
import {
  accessEndpoints as api,
  type HivePort,
  type NewTokenRequest,
  type TokenReply,
} from '../../client/endpoints/access.js';
import { toTime } from '../../client/fields.js';
import type { Caller } from '../../model/caller.js';
import { invalid } from '../../model/errors.js';
import { formatName, parseName } from '../../model/names.js';
import { parseAge, parseDuration } from '../../support/duration.js';
import { cutPage } from '../../support/page-token.js';
import { relationName } from './tables.js';
import type { Warden } from './warden.js';

function tokenToWire(row: TokenRow): TokenReply {
  const { id, principal: user, created_by: createdBy } = row;
  const times = { createdAt: toTime(row.created_at), expiresAt: toTime(row.expires_at) };
  return {
    id,
    user,
    admin: row.is_admin === 1,
    groups: groupsOf(row),
    hive: row.kind === 'hive' || undefined,
    comment: row.comment ?? undefined,
    createdBy,
    ...times,
  };
}

export async function createToken(
  tokens: Tokens,
  caller: Caller,
  { user, admin, groups, expiresIn, comment, hive }: NewTokenRequest,
): Promise<TokenReply & { token: string }> {
  const lifetime = expiresIn === undefined ? undefined : parseDuration(expiresIn, 'The expiry');
  if (lifetime === 0) throw invalid('The expiry must be longer than 0. Leave it out for a token that does not expire');
  const { row, secret } = await tokens.create(caller, { principal: user, admin, groups, lifetime, comment, hive });
  return { ...tokenToWire(row), token: secret };
}

export function handleAccess(
  warden: Warden,
  catalog: Catalog,
  tokens: Tokens,
  authentication: boolean,
  hivePort: () => HivePort | undefined,
): void {
  warden.handle(api.whoAmI, async (_, { principal, groups, grants }) => ({
    user: principal,
    groups: groups?.length ? groups.map((group) => group.slice(GROUP_PREFIX.length)) : undefined,
    admin: grants === 'all',
    authentication,
    hive: hivePort(),
  }));
  warden.handle(api.createToken, (request, caller) => createToken(tokens, caller, request));
  warden.handle(api.listTokens, async (_, caller) => ({ items: (await tokens.list(caller)).map(tokenToWire) }));
  warden.handle(api.revokeToken, async ({ id }, caller) => tokenToWire(await tokens.revoke(caller, id)));

  for (const verb of ['grant', 'revoke'] as const) {
    warden.handle(api[`${verb}Role`], async (request, caller) => {
      const { kind, name: text } = request;
      const name = kind === 'table' ? await relationName(catalog, caller, text) : parseName(kind, text);
      await catalog.roles[verb](caller, { principal: request.user, role: request.role, name });
      return { ...request, name: formatName(name) };
    });
  }
  warden.handle(api.listGrants, async ({ user }, caller) => ({
    items: (await catalog.roles.list(caller, user)).map(
      ({ principal, role, entity: { name }, created_by, created_at }) => ({
        user: principal,
        role,
        kind: name.kind === 'view' ? ('table' as const) : name.kind,
        name: formatName(name),
        createdBy: created_by,
        createdAt: toTime(created_at),
      }),
    ),
  }));

  warden.handle(api.searchAudit, async ({ table, user, action, limit, pageToken, ...ages }, caller) => {
    const now = Date.now();
    const [since, until] = (['since', 'until'] as const).map((field) =>
      ages[field] === undefined ? undefined : now - parseAge(ages[field], field, now),
    );
    if (since !== undefined && until !== undefined && until < since) {
      throw invalid(`since (${toTime(since)}) is later than until (${toTime(until)})`);
    }
    const rows = await catalog.searchAudit(caller, {
      table: table === undefined ? undefined : parseName('table', table),
      principal: user,
      action,
      since,
      until,
      before: pageToken === undefined ? undefined : Number(pageToken),
      limit: limit + 1,
    });
    const items = rows.map(({ id, at, principal, action, name, request_id, detail }) => ({
      ...{ id: String(id), at: toTime(at), user: principal, action, name },
      requestId: request_id,
      detail: detail ?? undefined,
    }));
    return cutPage(items, limit, ({ id }) => id);
  });
}
