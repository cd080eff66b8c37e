import { isDeepStrictEqual } from 'node:util';
import { checkNewName } from '../catalog/entity-writes.js';
import type { ImportItem } from '../client/endpoints/import.js';
import { fromHiveLocation } from '../formats/hive/storage.js';
import { checkBase } from '../ledger/claims.js';
import type { Caller } from '../model/caller.js';
import type { Entity } from '../model/entity.js';
import { hasType } from '../model/errors.js';
import { checkLocation } from '../model/location.js';
import { formatName, type Name } from '../model/names.js';
import { nonBlank, type Properties, without } from '../model/properties.js';
import { digestOf } from './digest.js';
import { refuseCaseClash } from './letter-case.js';
import { admitImport, type ImportServices, setOrigin } from './services.js';

interface SchemaImport {
  readonly source: string;
  readonly name: Name;
  readonly comment?: string;
  readonly properties: Properties;
  readonly apply: boolean;
}

/** Where new tables go is worth keeping, but not worth failing for: an old warehouse is often on HDFS. */
async function usableLocation(
  { db, storage, boundaries }: ImportServices,
  given: string | undefined,
): Promise<{ location?: string; warnings?: string[] }> {
  if (given === undefined) return {};
  try {
    const location = fromHiveLocation(given);
    checkLocation(location);
    const resolved = await storage.resolve(location);
    await db.transaction((tx) => checkBase(tx, boundaries, resolved));
    return { location };
  } catch (error) {
    if (!hasType(error, 'invalid', 'unsupported', 'forbidden', 'conflict')) throw error;
    return { warnings: [`Its location is left out, so new tables go to the catalog's: ${error.message}`] };
  }
}

/** A schema may hold tables from several places, so it is no mirror, and loses nothing that was set here. */
export async function importSchema(
  services: ImportServices,
  caller: Caller,
  { source, name, comment, properties, apply }: SchemaImport,
): Promise<ImportItem> {
  const { db, catalog } = services;
  await admitImport(services, caller, name);
  checkNewName(name);
  const about = { kind: 'schema', name: formatName(name) } as const;
  const origin = { source, mirror: false, digest: digestOf([comment, properties]) };
  const remember = (schema: Entity) => db.transaction((tx) => setOrigin(tx, caller, schema, origin));
  const given = without(properties, 'location');
  const present = await catalog.entities.find(caller, name, 'read');
  if (!present) {
    await refuseCaseClash(services, caller, name, source);
    const { location, warnings } = await usableLocation(services, nonBlank(properties.location));
    const request = { name, comment, properties: { ...given, ...(location && { location }) } };
    if (apply) await remember(await catalog.containers.create(caller, request));
    return { ...about, action: 'add', location, warnings };
  }

  const follows = present.origin?.source === source;
  if (follows && present.origin?.digest === origin.digest) return { ...about, action: 'unchanged' };
  const merge = (schema: Entity) => ({
    comment: follows ? comment : (schema.comment ?? comment),
    // A protection that was set here is never lifted from outside.
    properties: { ...given, ...schema.properties, ...(follows && without(given, 'gc.enabled')) },
  });
  const merged = merge(present);
  const changes = [
    ...((merged.comment ?? present.comment) === present.comment ? [] : ['comment']),
    ...(isDeepStrictEqual(merged.properties, present.properties) ? [] : ['properties']),
  ];
  if (changes.length === 0) return { ...about, action: 'unchanged' };
  if (apply) {
    const altered = await catalog.containers.alter(caller, name, merge);
    if (follows) await remember(altered);
  }
  return { ...about, action: 'update', detail: changes.join(', ') };
}
