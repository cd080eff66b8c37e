// The table parameters in which Spark keeps what Hive's columns and serdes cannot say.
import type { Field } from '../../model/columns.js';
import { hasType } from '../../model/errors.js';
import type { Properties } from '../../model/properties.js';
import { deltaFields } from '../delta/schema.js';
import { sparkType } from './column-types.js';

const PROVIDER = 'spark.sql.sources.provider';
const SCHEMA = 'spark.sql.sources.schema';
const PARTITION_PROVIDER = 'spark.sql.partitionProvider';

export function isSparkBookkeeping(key: string): boolean {
  return key.startsWith('spark.sql.sources.') || key === PARTITION_PROVIDER;
}

export function isSparkSchema(key: string): boolean {
  return key.startsWith(SCHEMA);
}

/** The reader that Spark uses in place of the table's serde, in lower case. */
export function providerOf(parameters: Properties = {}): string | undefined {
  const provider = parameters[PROVIDER]?.toLowerCase();
  return provider === 'hive' ? undefined : provider;
}

export function providerParameters(provider: string, partitionsInCatalog = false): Properties {
  return { [PROVIDER]: provider, ...(partitionsInCatalog && { [PARTITION_PROVIDER]: 'catalog' }) };
}

export function schemaParameters(columns: readonly Field[], keys: readonly Field[]): Properties {
  return {
    [SCHEMA]: JSON.stringify(sparkType({ type: 'struct', fields: [...columns, ...keys] })),
    ...(keys.length > 0 && { [`${SCHEMA}.numPartCols`]: String(keys.length) }),
    ...Object.fromEntries(keys.map(({ name }, i) => [`${SCHEMA}.partCol.${i}`, name])),
  };
}

function numbered(parameters: Properties, prefix: string): string[] {
  const values: string[] = [];
  for (let next = parameters[`${prefix}.0`]; next !== undefined; next = parameters[`${prefix}.${values.length}`]) {
    values.push(next);
  }
  return values;
}

/** Undefined if there is none, or it holds a type of the user's own, which only Spark can read. */
export function readSparkSchema(parameters: Properties): { columns: Field[]; keys: string[] } | undefined {
  const text = parameters[SCHEMA] ?? numbered(parameters, `${SCHEMA}.part`).join('');
  try {
    return { columns: deltaFields(text, SCHEMA), keys: numbered(parameters, `${SCHEMA}.partCol`) };
  } catch (error) {
    if (hasType(error, 'invalid')) return undefined;
    throw error;
  }
}
