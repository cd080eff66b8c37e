import { measureTable } from '../../formats/iceberg/files/measure.js';
import { readMetadataOf } from '../../iceberg/current-metadata.js';
import { fileStatistics, partitionStatistics } from '../../iceberg/upkeep/file-statistics.js';
import type { BuiltIn } from '../../jobs/built-in.js';
import { plural } from '../../support/plural.js';
import type { MaintenanceContext } from '../context.js';
import { isStorablePartition, type Statistics, WHOLE_TABLE } from '../statistics.js';
import { tableTemplate } from './table-template.js';

export function updateStatsTemplate(context: MaintenanceContext, statistics: Statistics): BuiltIn {
  return tableTemplate(context, {
    name: 'builtin-table-update-stats',
    comment: "Computes an Iceberg table's file statistics from its manifests, inside the server",
    parameters: {},
    icebergOnly: true,
    readOnly: true,
    parse: () => ({}),
    async run({ table, caller, log }) {
      const { signal } = caller;
      const metadata = await readMetadataOf(context.storage, table, signal);
      const { total, partitions: all } = await measureTable(context.storage, metadata, { signal });
      const named = partitionStatistics(metadata, all);
      const storable = named.filter(([name]) => isStorablePartition(name));
      if (storable.length < named.length) {
        log(`Left out ${plural(named.length - storable.length, 'partition')} whose values are too long or unprintable`);
      }
      const whole = fileStatistics(total);
      await statistics.replace(caller, table, Object.keys(whole), [[WHOLE_TABLE, whole], ...storable]);
      const { dataFiles, deleteFiles, smallFiles, bytes } = total;
      return { partitions: storable.length, dataFiles, deleteFiles, smallFiles, bytes };
    },
  });
}
