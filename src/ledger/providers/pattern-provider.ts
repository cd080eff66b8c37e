import { invalid, LakewardenError, messageOf } from '../../model/errors.js';
import { checkLocation, escapeSegment, objectSchemeOf } from '../../model/location.js';
import { formatName, tableNameOf } from '../../model/names.js';
import { isFalse, isTrue, nonBlank, type Properties } from '../../model/properties.js';
import type { TableLocationContext, TableLocationProvider } from './provider.js';

const PATTERN = 'location-pattern';
const ENFORCE = 'location-pattern.enforce';
const EXAMPLE = 's3://lake-{tier}/{schema}/{table}-{uuid}';

const placeholder = /\{(?:(table|schema|catalog):)?([\w.-]+)\}/g;

function checkPattern(pattern: string): void {
  const refuse = (reason: string): LakewardenError => invalid(`The ${PATTERN} '${pattern}' ${reason}`);
  // A sample that is no scheme and no hexadecimal digit, so that only the pattern's own text is judged.
  const sample = pattern.replace(placeholder, 'x');
  if (/[{}]/.test(sample)) {
    throw refuse('has a malformed placeholder. Write {name}, {table:name}, {schema:name} or {catalog:name}');
  }
  if (!/\{(table|uuid)\}/.test(pattern)) throw refuse('needs {table} or {uuid}, or tables would share a location');
  if (sample.split('/').some((segment) => segment === '.' || segment === '..')) throw refuse('has a dot segment');
  try {
    checkLocation(sample);
  } catch (error) {
    throw refuse(`does not give a usable location. ${messageOf(error)}`);
  }
}

function readSettings(catalogProperties: Properties): { pattern: string; enforce: boolean } {
  const pattern = nonBlank(catalogProperties[PATTERN])?.trim();
  if (!pattern) throw invalid(`The pattern provider needs the catalog property ${PATTERN}, such as ${EXAMPLE}`);
  checkPattern(pattern);
  // A mistyped value must not switch the policy off.
  const enforce = catalogProperties[ENFORCE] ?? 'false';
  if (!isTrue(enforce) && !isFalse(enforce)) throw invalid(`${ENFORCE} must be true or false, not '${enforce}'`);
  return { pattern, enforce: isTrue(enforce) };
}

function builtInLevels(context: TableLocationContext, key: string): readonly string[] | undefined {
  switch (key) {
    case 'metalake':
    case 'catalog':
    case 'table':
      return [context.tableIdentifier[key]];
    case 'schema':
      return context.tableIdentifier.schema;
    case 'format':
    case 'principal':
      return [context[key]];
    case 'uuid':
      return [context.allocationId];
    default:
      return undefined;
  }
}

function propertyValue(context: TableLocationContext, scope: string | undefined, key: string): string {
  const sources = {
    table: context.tableProperties,
    schema: context.schemaProperties,
    catalog: context.catalogProperties,
  };
  for (const [kind, properties] of Object.entries(sources)) {
    const value = (scope ?? kind) === kind && Object.hasOwn(properties, key) ? nonBlank(properties[key]) : undefined;
    if (value) return value.trim();
  }
  const table = formatName(tableNameOf(context.tableIdentifier));
  throw invalid(
    `The location of ${table} needs the property '${key}'. Set it on the ${scope ?? 'table, schema or catalog'}`,
  );
}

function fill(pattern: string, context: TableLocationContext): string {
  const bucketEnd = objectSchemeOf(pattern) ? (/^\w+:\/\/[^/]*/.exec(pattern)?.[0].length ?? 0) : 0;
  return pattern.replace(placeholder, (text: string, scope: string | undefined, key: string, offset: number) => {
    const levels = (scope ? undefined : builtInLevels(context, key)) ?? [propertyValue(context, scope, key)];
    if (offset >= bucketEnd) return levels.map(escapeSegment).join('/');
    // An escaped value would name some other bucket.
    const value = levels.join(':');
    if (/^[a-z0-9][a-z0-9-]*$/i.test(value)) return value.toLowerCase();
    throw invalid(`${text} is part of a bucket name, so it may hold only letters, digits and hyphens, not '${value}'`);
  });
}

/** Fills the catalog's `location-pattern` from names and properties. */
export function createPatternProvider(): TableLocationProvider {
  return {
    name: 'pattern',
    initialize(catalogProperties: Properties): void {
      readSettings(catalogProperties);
    },
    provisionTableLocation(context: TableLocationContext): string {
      const { pattern, enforce } = readSettings(context.catalogProperties);
      const requested = nonBlank(context.tableProperties.location);
      if (!requested) return fill(pattern, context);
      if (!enforce) return requested;
      const advice = context.existingData ? 'Register the data in another catalog' : 'Leave the location out';
      throw new LakewardenError(
        'forbidden',
        `Catalog ${context.tableIdentifier.catalog} chooses its tables' locations (${ENFORCE} is true), ` +
          `so '${requested}' is refused. ${advice}`,
      );
    },
    unprovisionTableLocation(): void {
      // Nothing is reserved outside the ledger.
    },
  };
}
