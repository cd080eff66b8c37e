import { isAllowed } from '../../access/authorize.js';
import { withoutSecrets } from '../../access/storage-secrets.js';
import { applyDifference } from '../../formats/hive/changes.js';
import { fromHiveLocation, toHiveLocation } from '../../formats/hive/storage.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { conflict, hasType, unsupported } from '../../model/errors.js';
import { leafOf } from '../../model/names.js';
import { nonBlank, type Properties, without } from '../../model/properties.js';
import { databaseMethods as methods } from '../../thrift/database-methods.js';
import type { HiveDatabase } from '../../thrift/structs.js';
import type { HiveContext } from './context.js';
import { hiveName, namePattern, VISIBLE, withoutCatalog } from './names.js';

const USER = 1;
/** The property that holds an owner who was set on purpose. Otherwise the owner is whoever created the schema. */
const OWNER = 'owner';

function parametersOf({ properties }: Entity): Properties {
  return without(withoutSecrets(properties), 'location', OWNER);
}

function ownerOf({ properties, audit }: Entity): string {
  return properties[OWNER] ?? audit.createdBy;
}

export function handleDatabases({ service, names, catalog, folders }: HiveContext): void {
  async function list(caller: Caller, pattern = ''): Promise<string[]> {
    const all = (await names.schemas(caller)).map(({ name }) => hiveName(name));
    return [...new Set(all)].filter(namePattern(withoutCatalog(pattern))).sort();
  }

  async function get(caller: Caller, dbName: string): Promise<HiveDatabase> {
    const schema = await names.schema(caller, dbName, 'see');
    return {
      name: hiveName(schema.name),
      description: schema.comment,
      locationUri: toHiveLocation(await folders.issue(schema)),
      parameters: isAllowed(caller, schema, 'read') ? parametersOf(schema) : {},
      ownerName: ownerOf(schema),
      ownerType: USER,
      createTime: Math.floor(schema.audit.createdAt / 1000),
    };
  }

  async function create(
    caller: Caller,
    { name: dbName, description, locationUri, parameters }: HiveDatabase,
  ): Promise<void> {
    const name = await names.schemaName(caller, dbName);
    const above = await catalog.entities.resolveInUse(caller, names.catalog, 'see');
    // Spark and Iceberg send `<their own warehouse>/<name>.db` when the user gave no location.
    const madeUp = locationUri
      ?.toLowerCase()
      .replace(/\/$/, '')
      .endsWith(`/${leafOf(name).toLowerCase()}.db`);
    const location = madeUp && nonBlank(above.properties.location) ? undefined : nonBlank(locationUri);
    const properties = {
      ...without(parameters ?? {}, 'location'),
      ...(location && { location: fromHiveLocation(location) }),
    };
    await catalog.containers.create(caller, { name, comment: nonBlank(description), properties });
  }

  async function alter(caller: Caller, dbName: string, sent: HiveDatabase): Promise<void> {
    await catalog.containers.alter(caller, await names.schemaName(caller, dbName), (schema) => {
      if (withoutCatalog(sent.name).toLowerCase() !== hiveName(schema.name)) {
        throw unsupported('Hive cannot rename a database. Use: lakewarden schema alter');
      }
      const location = nonBlank(sent.locationUri);
      const owner = nonBlank(sent.ownerName);
      const properties = {
        ...applyDifference(schema.properties, parametersOf(schema), without(sent.parameters ?? {}, 'location')),
        ...(location && !folders.isIssued(schema, location) && { location: fromHiveLocation(location) }),
        ...(owner && owner !== ownerOf(schema) && { [OWNER]: owner }),
      };
      return { comment: nonBlank(sent.description) ?? null, properties };
    });
  }

  async function drop(caller: Caller, sent: { name: string; deleteData?: boolean; cascade?: boolean }): Promise<void> {
    const options = { ...VISIBLE, cascade: sent.cascade, files: sent.deleteData ? 'auto' : 'keep' } as const;
    const name = await names.schemaName(caller, sent.name);
    await catalog.drops.drop(caller, name, options).catch((error) => {
      // Spark looks for these words.
      throw hasType(error, 'not-empty') ? conflict(`Database ${hiveName(name)} is not empty. ${error.message}`) : error;
    });
  }

  service.handle(methods.get_all_databases, (caller) => list(caller));
  service.handle(methods.get_databases, (caller, { pattern }) => list(caller, pattern));
  service.handle(methods.get_database, (caller, { name }) => get(caller, name));
  service.handle(methods.get_database_req, (caller, { request }) => get(caller, request.name));
  service.handle(methods.create_database, (caller, { database }) => create(caller, database));
  service.handle(methods.create_database_req, (caller, { request }) => create(caller, request));
  service.handle(methods.alter_database, (caller, { name, database }) => alter(caller, name, database));
  service.handle(methods.alter_database_req, (caller, { request }) => alter(caller, request.oldDbName, request.newDb));
  service.handle(methods.drop_database, drop);
  service.handle(methods.drop_database_req, (caller, { request }) =>
    drop(caller, request).catch((error) => {
      if (!request.ignoreUnknownDb || !hasType(error, 'not-found')) throw error;
    }),
  );
}
