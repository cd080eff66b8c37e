import { randomBytes } from 'node:crypto';
import { invalid } from '../../model/errors.js';
import { escapeSegment, joinLocation, withSlash } from '../../model/location.js';
import { formatName, tableNameOf } from '../../model/names.js';
import { nonBlank } from '../../model/properties.js';
import type { LedgerContext } from '../rows.js';

export const DEFAULT_PROVIDER = 'default';

/** A location as a base that was given, and segments that were derived from names. */
export interface ChainLocation {
  readonly base: string;
  readonly segments: readonly string[];
}

/** The table's `location`; else the schema's plus the table's name; else the catalog's plus schema and table names. */
export function followChain(context: LedgerContext): ChainLocation {
  const { schema, table } = context.tableIdentifier;
  const links = [
    [context.tableProperties, []],
    [context.schemaProperties, [table]],
    [context.catalogProperties, [...schema, table]],
  ] as const;
  for (const [properties, names] of links) {
    const base = nonBlank(properties.location);
    if (base) return { base, segments: names.map(escapeSegment) };
  }
  // Gravitino's words, which its users search for.
  throw invalid(
    "'location' property is neither set in table properties nor in schema properties, and no location is set in " +
      "catalog properties either. Please set the 'location' in either of them to create the table " +
      formatName(tableNameOf(context.tableIdentifier)),
  );
}

export function spell({ base, segments }: ChainLocation): string {
  return withSlash(joinLocation(base, ...segments));
}

export function withSuffix({ base, segments }: ChainLocation, index: number): ChainLocation {
  return { base, segments: segments.with(index, `${segments[index]}-${randomBytes(4).toString('hex')}`) };
}
