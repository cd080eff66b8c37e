import type { Migration } from '../migration.js';

export const migration: Migration = ({ text, integer }) => [
  `alter table ledger add column staged_as ${text}`,
  // Release 0.1.0 did not record which creates were staged. It gave a staged table the id of its row as a UUID, with
  // the version digit set to 8 if the folder had files in it.
  `update ledger set staged_as = case when owned = 1 then id else substr(id, 1, 14) || '8' || substr(id, 16) end
    where state = 'pending' or reason = 'abandoned'`,
  'create index ledger_by_staged_uuid on ledger (staged_as) where staged_as is not null',
  `alter table ledger add column in_doubt ${integer} not null default 0`,
  // Release 0.1.0 had a task for each pending row.
  `alter table ledger add column expires_at ${integer}`,
  `update ledger set expires_at = coalesce(
    (select due_at from tasks where kind = 'location.expire' and key = ledger.id), 0) where state = 'pending'`,
  "delete from tasks where kind = 'location.expire'",
];
