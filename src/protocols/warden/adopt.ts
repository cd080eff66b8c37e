import type { Adopter } from '../../adopt/adopter.js';
import { adoptEndpoints as api } from '../../client/endpoints/adopt.js';
import { formatType } from '../../model/column-text.js';
import { formatName, parseName } from '../../model/names.js';
import { formatPartitioning } from './entity-wire.js';
import { createOrShow } from './if-not-exists.js';
import type { Warden } from './warden.js';

export function handleAdopt(warden: Warden, adopter: Adopter): void {
  warden.handle(api.addTable, async (input, caller) => {
    const name = parseName('table', input.name);
    const adoption = await createOrShow(
      input.ifNotExists,
      () => adopter.adopt(caller, { ...input, name }),
      () => adopter.describe(caller, name),
    );
    const { format, location, layout, partitions, properties, skipped, skippedCount, warnings, duckdb } = adoption;
    return {
      name: formatName(name),
      dryRun: input.dryRun === true,
      existed: adoption.existed,
      format,
      location,
      columns: layout.columns.map((column) => ({
        name: column.name,
        type: formatType(column.type),
        nullable: column.nullable,
      })),
      partitionedBy: layout.partitioning.map(formatPartitioning),
      partitionCount: partitions,
      properties,
      skipped,
      skippedCount,
      warnings,
      duckdb,
    };
  });
  warden.handle(api.getTableQuery, async ({ name }, caller) => ({
    duckdb: await adopter.duckdbQuery(caller, parseName('table', name)),
  }));
}
