// The built-in Iceberg jobs that run on Spark. Their parameters and defaults are Gravitino's.
import { z } from 'zod';
import type { SparkBuiltIn } from '../jobs/built-in.js';
import { escapePlaceholders } from '../jobs/placeholders.js';
import { SPARK_RESOURCE_CONFIGS } from '../jobs/spark-defaults.js';
import type { Caller } from '../model/caller.js';
import { invalid } from '../model/errors.js';
import { DEFAULT_CATALOG, formatName, identifierOf, type Name, parseName, quote } from '../model/names.js';
import { isFalse, nonBlank, type Properties } from '../model/properties.js';
import { parseJson } from '../support/json.js';
import { validate } from '../support/validate.js';
import type { MaintenanceSettings } from './settings.js';

export const REWRITE_DATA_FILES = 'builtin-iceberg-rewrite-data-files';
/** What Spark calls this server's catalog in the jobs that the server starts. */
const SPARK_CATALOG = 'lakewarden';

type Check = (text: string, key: string) => void;

function matching(pattern: RegExp, expected: string): Check {
  return (text, key) => {
    if (!pattern.test(text.trim())) throw invalid(`${key} must be ${expected}, not '${text}'`);
  };
}

const flatObject = z.record(z.string(), z.union([z.string(), z.number(), z.bigint(), z.boolean()]));
const jsonMap: Check = (text, key) =>
  validate(flatObject, parseJson(text, key), `${key}, a JSON object of plain values`);
const trueOrFalse = matching(/^(true|false)$/i, 'true or false');

/** A mistake found here costs no Spark start-up. Blank means "not set", and is not checked. */
const checks: Readonly<Record<string, Check>> = {
  catalog_name: matching(/^[^.=\s]+$/, 'a name with no dot, equals sign or space'),
  table_identifier: matching(/.\../s, 'schema.table'),
  strategy: matching(/^(binpack|sort)$/i, 'binpack or sort'),
  options: jsonMap,
  spark_conf: jsonMap,
  updater_options: jsonMap,
  older_than: matching(/^\d{4}-\d\d?-\d\d?/, 'a time such as 2026-01-31 12:00:00'),
  retain_last: matching(/^0*[1-9]\d*$/, 'a whole number, 1 or more'),
  spec_id: matching(/^\d+$/, 'a whole number'),
  // The second is how version 1 of the template took it.
  stream_results: matching(/^(true|false|--stream-results)$/i, 'true or false'),
  dry_run: trueOrFalse,
  use_caching: trueOrFalse,
  update_mode: matching(/^(stats|metrics|all)$/i, 'stats, metrics or all'),
};

interface SparkJob {
  readonly job: string;
  readonly comment: string;
  /** Each flag's placeholder. */
  readonly flags: Properties;
  deletes?(values: Properties): boolean;
}

const sparkJobs: readonly SparkJob[] = [
  {
    job: 'rewrite-data-files',
    comment: "Compacts an Iceberg table's data files. An empty where_clause means the whole table",
    flags: { strategy: 'strategy:-binpack', 'sort-order': 'sort_order:-', where: 'where_clause', options: 'options:-' },
  },
  {
    job: 'expire-snapshots',
    comment: "Expires an Iceberg table's old snapshots on Spark, and deletes their files",
    flags: { 'older-than': 'older_than:-', 'retain-last': 'retain_last:-', 'stream-results': 'stream_results:-false' },
    deletes: () => true,
  },
  {
    job: 'update-stats',
    comment: "Computes an Iceberg table's file statistics on Spark",
    flags: { 'update-mode': 'update_mode:-all', 'updater-options': 'updater_options:-' },
  },
  {
    job: 'remove-orphan-files',
    comment: "Lists the files in an Iceberg table's location that it does not use. With dry_run=false, deletes them",
    flags: { 'older-than': 'older_than:-', 'dry-run': 'dry_run:-true' },
    deletes: (values) => isFalse(values.dry_run),
  },
  {
    job: 'rewrite-manifests',
    comment: "Rewrites an Iceberg table's manifests, so that queries plan faster",
    flags: { 'spec-id': 'spec_id:-', 'use-caching': 'use_caching:-' },
  },
];

/** Why no Iceberg job can run on Spark, if that is so. */
export function missingRuntime({ icebergJars, sparkConfigs }: MaintenanceSettings): string | undefined {
  if (icebergJars.length > 0 || 'spark.jars.packages' in sparkConfigs) return undefined;
  return "Spark needs Iceberg's runtime jar. Get org.apache.iceberg:iceberg-spark-runtime for your Spark from Maven, and give its path in the server setting maintenance.icebergJars";
}

function checkValues(values: Properties): void {
  for (const key of ['catalog_name', 'table_identifier']) {
    if (!nonBlank(values[key])) throw invalid(`${key} must not be blank`);
  }
  for (const [key, text] of Object.entries(values)) if (nonBlank(text)) checks[key]?.(text, key);
}

/**
 * The names that a job's table would have on this server. The catalog's URI is not looked at, since one server has many
 * addresses. The identifier is read as the script reads it.
 */
function possibleNames(values: Properties, settings: MaintenanceSettings): Name[] {
  const { catalog_name: catalog = '', table_identifier: identifier = '', spark_conf } = values;
  const parts = (identifier.match(/`(?:[^`]|``)+`|[^.`]+/g) ?? []).map((part) =>
    part.startsWith('`') ? part.slice(1, -1).replaceAll('``', '`') : part,
  );
  const levels = parts.length > 2 && parts[0] === catalog ? parts.slice(1) : parts;
  const overrides = { ...settings.sparkConfigs, ...flatObject.parse(parseJson(nonBlank(spark_conf) ?? '{}')) };
  const keys = [catalog, '{{catalog_name}}'].map((name) => `spark.sql.catalog.${name}.warehouse`);
  return [values.warehouse_location ?? '', ...keys.flatMap((key) => overrides[key] ?? [])].flatMap((warehouse) => {
    try {
      const { path } = parseName('catalog', String(warehouse).trim() || DEFAULT_CATALOG);
      return { kind: 'table', path: [...path, ...levels] };
    } catch {
      // A path or a URI, which is the warehouse of another kind of catalog.
      return [];
    }
  });
}

/** `checkTables` throws unless a job may run on the table with one of these names. `deletes`: it deletes files. */
export function sparkBuiltIns(
  settings: MaintenanceSettings,
  checkTables: (caller: Caller, names: readonly Name[], deletes: boolean) => Promise<void>,
): SparkBuiltIn[] {
  const catalog = 'spark.sql.catalog.{{catalog_name}}';
  const configs: Record<string, string> = {
    ...SPARK_RESOURCE_CONFIGS,
    [catalog]: 'org.apache.iceberg.spark.SparkCatalog',
    [`${catalog}.type`]: '{{catalog_type}}',
    [`${catalog}.uri`]: '{{catalog_uri}}',
    [`${catalog}.warehouse`]: '{{warehouse_location}}',
    'spark.sql.extensions': 'org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions',
  };
  for (const [key, value] of Object.entries(settings.sparkConfigs)) {
    // A setting that a parameter governs becomes that parameter's default.
    const parameter = /^{{(\w+):-/.exec(configs[key] ?? '')?.[1];
    configs[escapePlaceholders(key)] = parameter ? `{{${parameter}:-${value}}}` : escapePlaceholders(value);
  }
  const environments = {
    // In the C locale, Java turns every letter beyond ASCII in an argument into a question mark.
    LC_ALL: 'C.UTF-8',
    // Tells the script that this address, too, may be given the run's token.
    ...(settings.catalogUri && { CATALOG_URI_SETTING: escapePlaceholders(settings.catalogUri) }),
  };
  return sparkJobs.map(({ job, comment, flags, deletes }) => {
    const all = { catalog: 'catalog_name', table: 'table_identifier', ...flags, 'spark-conf': 'spark_conf:-' };
    return {
      kind: 'spark',
      name: `builtin-iceberg-${job}`,
      comment,
      version: 'v2',
      deletes,
      template: {
        executable: 'builtin:spark/iceberg_maintenance.py',
        arguments: [job, ...Object.entries(all).flatMap(([flag, placeholder]) => [`--${flag}`, `{{${placeholder}}}`])],
        environments,
        jars: settings.icebergJars.map(escapePlaceholders),
        configs,
      },
      async check(values, caller) {
        checkValues(values);
        await checkTables(caller, possibleNames(values, settings), deletes?.(values) === true);
        const missing = missingRuntime(settings);
        if (missing) throw invalid(missing);
      },
    };
  });
}

const sparkName = (part: string): string => (/^[a-z_]\w*$/i.test(part) ? part : quote(part));

/** The required keys that lead Spark to one of this server's tables. */
export function connectionKeys(table: Name, catalogUri: string): Properties {
  const { metalake, catalog, schema, table: leaf } = identifierOf(table);
  // The script would otherwise take that first level for the catalog.
  const prefix = schema.length > 1 && schema[0] === SPARK_CATALOG ? [SPARK_CATALOG] : [];
  return {
    catalog_name: SPARK_CATALOG,
    table_identifier: [...prefix, ...schema, leaf].map(sparkName).join('.'),
    catalog_type: 'rest',
    catalog_uri: catalogUri,
    warehouse_location: formatName({ kind: 'catalog', path: [metalake, catalog] }),
  };
}
