import { describeAdvice } from '../../client/advice.js';
import type { BuiltIn } from '../../jobs/built-in.js';
import type { MaintenanceContext } from '../context.js';
import { tableHealth } from '../health.js';
import type { Scheduler } from '../scheduler.js';
import { tableTemplate } from './table-template.js';

export function healthTemplate(context: MaintenanceContext, scheduler: Scheduler): BuiltIn {
  return tableTemplate(context, {
    name: 'builtin-table-health',
    comment: "Splits the bytes in an Iceberg table's locations into live, history and orphans, and logs what to run",
    parameters: {},
    icebergOnly: true,
    readOnly: true,
    parse: () => ({}),
    async run({ table, caller, log }) {
      const health = await tableHealth(context, scheduler, caller, table.name, { limit: 0, storage: true });
      for (const each of health.advice) log(`${each.type}: ${describeAdvice(health.table, each)}`);
      const bytes = Object.entries(health.storage ?? {}).map(([use, size]) => [`${use}Bytes`, size.bytes]);
      return { dataFiles: health.total.dataFiles, snapshots: health.snapshots.count, ...Object.fromEntries(bytes) };
    },
  });
}
