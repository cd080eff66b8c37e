import { toTime } from '../../client/fields.js';
import { readMetadataOf } from '../../iceberg/current-metadata.js';
import { tableHistory } from '../../iceberg/history.js';
import { findTarget, parseTarget, rollBack } from '../../iceberg/upkeep/rollback.js';
import type { BuiltIn } from '../../jobs/built-in.js';
import { invalid } from '../../model/errors.js';
import { nonBlank } from '../../model/properties.js';
import type { MaintenanceContext } from '../context.js';
import { parseFlag, tableTemplate } from './table-template.js';

export const ROLLBACK = 'builtin-table-rollback';

export function rollbackTemplate(context: MaintenanceContext): BuiltIn {
  return tableTemplate(context, {
    name: ROLLBACK,
    comment: "Makes an earlier snapshot an Iceberg table's current one. to is a snapshot's id, a time or an age",
    parameters: { to: undefined, from: '', dry_run: 'false' },
    icebergOnly: true,
    parse: (values) => ({
      to: parseTarget(values.to ?? '', Date.now()),
      from: nonBlank(values.from)?.trim(),
      dryRun: parseFlag(values, 'dry_run'),
    }),
    async check(table, { to }, { signal }) {
      findTarget(await readMetadataOf(context.storage, table, signal), to);
    },
    run: (work) => rollBack(context, work),
  });
}

export function historyTemplate(context: MaintenanceContext): BuiltIn {
  return tableTemplate(context, {
    name: 'builtin-table-history',
    comment: "Logs an Iceberg table's last commits",
    parameters: { limit: '50' },
    icebergOnly: true,
    readOnly: true,
    parse({ limit = '' }) {
      if (/^[1-9]\d{0,3}$/.test(limit)) return { limit: Number(limit) };
      throw invalid(`limit must be a whole number from 1 to 9999, not '${limit}'`);
    },
    async run({ table, options, caller, log }) {
      const commits = await tableHistory(context.db, await context.iceberg.tables.load(caller, table.name), options);
      for (const { at, ...commit } of commits) log(JSON.stringify({ at: toTime(at), ...commit }));
      return { commits: commits.length };
    },
  });
}
