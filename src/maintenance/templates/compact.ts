import { z } from 'zod';
import { Compaction } from '../../iceberg/upkeep/compaction/compaction.js';
import { serverRules, withTargetSize } from '../../iceberg/upkeep/compaction/rules.js';
import { withoutOtherTables } from '../../iceberg/upkeep/compaction/run-storage.js';
import type { BuiltIn } from '../../jobs/built-in.js';
import { nonBlank, type Properties } from '../../model/properties.js';
import { parseSize } from '../../support/bytes.js';
import { parseJson } from '../../support/json.js';
import { validate } from '../../support/validate.js';
import type { MaintenanceContext } from '../context.js';
import { tableTemplate } from './table-template.js';

export const COMPACT = 'builtin-table-compact';

const optionsShape = z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String));

function parse({ target_size: size, partitions, options: text }: Properties): {
  options: Properties;
  partitions: string[];
} {
  const given = validate(
    optionsShape,
    parseJson(nonBlank(text) ?? '{}', 'options'),
    'options, a JSON object of plain values',
  );
  const target = nonBlank(size);
  return {
    options: withTargetSize(given, target === undefined ? undefined : parseSize(target, 'The target size')),
    partitions: validate(
      z.array(z.string()),
      parseJson(nonBlank(partitions) ?? '[]', 'partitions'),
      'partitions, a JSON list of names',
    ),
  };
}

export function compactTemplate(context: MaintenanceContext): BuiltIn {
  return tableTemplate(context, {
    name: COMPACT,
    comment: "Merges an Iceberg table's small files and manifests inside the server, and applies its deletes",
    parameters: { target_size: '', partitions: '', options: '' },
    icebergOnly: true,
    parse,
    check: ({ properties }, { options }) => void serverRules(options, properties),
    async run({ table, options, caller, log }) {
      const {
        db,
        settings: { compaction },
      } = context;
      const storage = compaction.readsOtherTables
        ? context.storage
        : await withoutOtherTables(context.storage, db, table.id);
      return new Compaction({ ...context, storage }, compaction, caller, { table, ...options, log }).run();
    },
  });
}
