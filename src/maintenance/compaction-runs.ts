// Turns a request or a policy's finding into a run of one of the two templates that compact.
import type { CompactionContent, Engine } from '../client/policy-content.js';
import { measureTable, type TableFiles } from '../formats/iceberg/files/measure.js';
import { partitionLabel } from '../formats/iceberg/files/partition-values.js';
import type { TableMetadata } from '../formats/iceberg/metadata.js';
import { readMetadataOf } from '../iceberg/current-metadata.js';
import { type Engines, whySpark } from '../iceberg/upkeep/compaction/engine.js';
import { type CompactionPlan, planCompaction, policyOptions } from '../iceberg/upkeep/compaction/policy-plan.js';
import { rewriteRules, SERVER_OPTIONS, withTargetSize } from '../iceberg/upkeep/compaction/rules.js';
import type { Table } from '../model/entity.js';
import { invalid } from '../model/errors.js';
import { nonBlank, type Properties } from '../model/properties.js';
import { parseSize } from '../support/bytes.js';
import { type MaintenanceContext, tableKeys } from './context.js';
import type { MaintenanceSettings } from './settings.js';
import { missingRuntime, REWRITE_DATA_FILES } from './spark-templates.js';
import { COMPACT } from './templates/compact.js';
import type { Finding } from './verdicts.js';

export interface CompactOptions {
  readonly engine?: Engine;
  readonly targetSize?: string;
  readonly partitions?: readonly string[];
  readonly where?: string;
  readonly sortOrder?: string;
  readonly options?: Properties;
  readonly jobConf?: Properties;
}

interface Run {
  readonly template: string;
  readonly jobConf: Properties;
}

const enginesOf = (settings: MaintenanceSettings): Engines => ({
  hasSpark: missingRuntime(settings) === undefined,
  maxSize: settings.compaction.maxSize,
});

const isEmpty = (values: object): boolean => Object.keys(values).length === 0;
const asJson = (key: string, values: object): Properties => (isEmpty(values) ? {} : { [key]: JSON.stringify(values) });

function serverRun(targetSize: string | undefined, partitions: readonly string[], options: Properties): Run {
  const size: Properties = targetSize === undefined ? {} : { target_size: targetSize };
  return {
    template: COMPACT,
    jobConf: { ...size, ...asJson('partitions', partitions), ...asJson('options', options) },
  };
}

/** What a request asks for that only Spark understands. */
function sparkOnly({ where, sortOrder, options = {}, jobConf = {} }: CompactOptions): string | undefined {
  if (nonBlank(where)) return 'a condition in Spark SQL';
  if (nonBlank(sortOrder)) return "a sort order other than the table's";
  const option = Object.keys(options).find((key) => !SERVER_OPTIONS.includes(key));
  const [parameter] = Object.keys(jobConf);
  return option ? `the option ${option}` : parameter && `the parameter ${parameter}`;
}

/** `onSpark` says why a request that left the choice to the server goes to Spark. */
export async function requestedRun(
  context: MaintenanceContext,
  table: Table,
  request: CompactOptions,
  signal: AbortSignal,
): Promise<Run & { readonly onSpark?: string }> {
  const { engine = 'auto', targetSize, partitions = [], where = '', sortOrder, options = {}, jobConf = {} } = request;
  const all = withTargetSize(options, targetSize === undefined ? undefined : parseSize(targetSize, 'The target size'));
  const special = sparkOnly(request);
  if (special && engine === 'server')
    throw invalid(`Only Spark takes ${special}. Leave it out, or use the engine spark`);
  const noSpark = missingRuntime(context.settings);
  if (special && noSpark) throw invalid(`Only Spark takes ${special}. ${noSpark}`);
  if (partitions.length > 0 && (special || engine === 'spark')) {
    throw invalid('Spark chooses files by a condition, and not by partition. Use where in place of partitions');
  }
  let onSpark: string | undefined;
  if (!special && engine !== 'spark') {
    const engines = enginesOf(context.settings);
    // Without Spark there is no choice to make, and a run that the server cannot do says why.
    if (engine === 'auto' && engines.hasSpark && partitions.length === 0) {
      const metadata = await readMetadataOf(context.storage, table, signal);
      const { total } = await measureTable(context.storage, metadata, { signal });
      onSpark = whySpark(
        { metadata, partitions: [total], options, rules: rewriteRules(all, metadata.properties) },
        engines,
      );
    }
    if (!onSpark) return serverRun(targetSize, partitions, options);
  }
  const filled = Object.keys(tableKeys(context, REWRITE_DATA_FILES, table.name)).find((key) => key in jobConf);
  // The run would lock one table and rewrite another.
  if (filled) throw invalid(`The server fills in ${filled}. To choose it, run ${REWRITE_DATA_FILES} as a job`);
  const sorted: Properties = sortOrder && nonBlank(sortOrder) ? { strategy: 'sort', sort_order: sortOrder } : {};
  const values = { where_clause: where, ...sorted, ...asJson('options', all), ...jobConf };
  return { template: REWRITE_DATA_FILES, jobConf: values, onSpark };
}

export function findCompaction(
  settings: MaintenanceSettings,
  metadata: TableMetadata,
  { partitions }: TableFiles,
  content: CompactionContent,
  tried?: readonly string[],
): Finding {
  const planWithin = (maxBytes?: number): CompactionPlan =>
    planCompaction(partitions, content, metadata.properties, tried, maxBytes);
  const plan = planWithin();
  if (plan.partitions.length === 0) return { reason: plan.reason };
  const { engine = 'auto', targetSize, rewriteOptions: options } = content;
  const all = policyOptions(content);
  const tallies = plan.partitions.map(({ files }) => files);
  const workload = { metadata, partitions: tallies, options, rules: rewriteRules(all, metadata.properties) };
  const onSpark = engine === 'auto' ? whySpark(workload, enginesOf(settings)) : undefined;
  if (onSpark || engine === 'spark') {
    const jobConf = { where_clause: plan.whereClause, ...asJson('options', all) };
    const reason = onSpark ? `${plan.reason}, on Spark since ${onSpark}` : plan.reason;
    return { reason, work: { template: REWRITE_DATA_FILES, jobConf, score: plan.score, tried: plan.tried } };
  }
  // A partition that the run had no room for must not be remembered as tried.
  const fitting = planWithin(settings.compaction.maxSize);
  const labels = fitting.partitions.map(({ values }) => partitionLabel(values));
  const run = serverRun(targetSize, labels.every((label) => label === '') ? [] : labels, options);
  return { reason: fitting.reason, work: { ...run, score: fitting.score, tried: fitting.tried } };
}
