import type { Boundaries } from '../ledger/claims.js';
import { type Entity, enclosing } from '../model/entity.js';
import { escapeSegment, joinLocation } from '../model/location.js';
import { nonBlank } from '../model/properties.js';

/** Where the default chain puts a schema's tables: at its own location, or else below its catalog's. */
export function chainLocation(schema: Entity): string | undefined {
  const above = nonBlank(enclosing(schema, 'catalog').properties.location);
  const levels = schema.name.path.slice(2).map(escapeSegment);
  return nonBlank(schema.properties.location) ?? (above && joinLocation(above, ...levels));
}

/** Some engines need a schema to have a location even where a provider chooses that of every table. */
export function schemaLocation(schema: Entity, { warehouse }: Boundaries): string {
  return chainLocation(schema) ?? joinLocation(warehouse, `schema-${schema.id}`);
}
