import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { Catalog } from '../../catalog/catalog.js';
import type { NewContainer } from '../../catalog/containers.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { alreadyExists, hasType, LakewardenError } from '../../model/errors.js';
import { checkName, formatName, type Name } from '../../model/names.js';
import { queryFlag, queryText, readBody } from '../request.js';
import { answerDrop, createShape, entityToWire, listIdentifiers } from './entities.js';
import { errorBody } from './errors.js';
import { CATALOG, catalogOf, METALAKE, metalakeOf, SCHEMA, schemaOf } from './names.js';
import {
  applyCommonUpdates,
  type CommonUpdate,
  checkReserved,
  commentUpdateSchema,
  propertyUpdateSchemas,
  renameSchema,
  updatesSchema,
} from './updates.js';
import { anyCase, isPythonClient, ok } from './wire.js';

const CATALOG_KIND = { type: 'relational', provider: 'lakehouse-generic' } as const;

const createSchema = z.strictObject(createShape);
const createCatalogSchema = createSchema.extend({
  type: anyCase([CATALOG_KIND.type]),
  provider: anyCase([CATALOG_KIND.provider]),
});
const inUseSchema = z.strictObject({ inUse: z.boolean() });
const allUpdates = updatesSchema(
  z.discriminatedUnion('@type', [renameSchema, commentUpdateSchema, ...propertyUpdateSchemas]),
);
const propertyUpdates = updatesSchema(z.discriminatedUnion('@type', propertyUpdateSchemas));

type NameOf = (request: FastifyRequest) => Name;

function containerToWire(caller: Caller, entity: Entity): object {
  if (entity.name.kind === 'schema') return entityToWire(caller, entity);
  const wire = entityToWire(caller, entity, { 'in-use': String(entity.inUse) });
  return entity.name.kind === 'catalog' ? { ...wire, ...CATALOG_KIND } : wire;
}

function answer({ caller }: FastifyRequest, entity: Entity): object {
  return ok({ [entity.name.kind]: containerToWire(caller, entity) });
}

function newContainer(name: Name, { comment, properties }: z.output<typeof createSchema>): NewContainer {
  checkReserved(name.kind, Object.keys(properties));
  return { name, comment, properties };
}

/** Loading and changing are the same for all three kinds. */
function addItemRoutes(
  app: FastifyInstance,
  { entities, containers }: Catalog,
  path: string,
  nameOf: NameOf,
  updates: z.ZodType<CommonUpdate[]>,
): void {
  app.get(path, async (request) => answer(request, await entities.resolve(request.caller, nameOf(request), 'see')));
  app.put(path, async (request) => {
    const name = nameOf(request);
    const changes = readBody(request, updates);
    return answer(
      request,
      await containers.alter(request.caller, name, ({ properties }) =>
        applyCommonUpdates(name.kind, properties, changes),
      ),
    );
  });
}

/** A metalake or catalog can be disabled, and must be before it is dropped without force. */
function addInUseRoutes(app: FastifyInstance, catalog: Catalog, path: string, nameOf: NameOf): void {
  app.patch(path, async (request) => {
    await catalog.containers.setInUse(request.caller, nameOf(request), readBody(request, inUseSchema).inUse);
    return ok();
  });

  const drop = async (request: FastifyRequest): Promise<void> => {
    const name = nameOf(request);
    const force = queryFlag(request, 'force');
    if (!force && (await catalog.entities.resolve(request.caller, name, 'admin')).inUse) {
      const subject = { kind: name.kind, name: formatName(name) };
      const message = `The ${subject.kind} ${subject.name} is in use. Disable it first, or drop it with force`;
      throw new LakewardenError('in-use', message, { subject });
    }
    await catalog.drops.drop(request.caller, name, { cascade: force });
  };
  app.delete(path, (request) => answerDrop(drop(request)));
}

export function addMetalakeRoutes(app: FastifyInstance, catalog: Catalog): void {
  app.get('/metalakes', async ({ caller }) =>
    ok({
      metalakes: (await catalog.entities.list(caller, undefined, 'metalake')).map((each) =>
        containerToWire(caller, each),
      ),
    }),
  );
  app.post('/metalakes', async (request) => {
    const body = readBody(request, createSchema);
    const metalake = newContainer({ kind: 'metalake', path: [body.name] }, body);
    return answer(request, await catalog.containers.create(request.caller, metalake));
  });
  addItemRoutes(app, catalog, METALAKE, metalakeOf, allUpdates);
  addInUseRoutes(app, catalog, METALAKE, metalakeOf);
}

function readNewCatalog(request: FastifyRequest): NewContainer {
  const body = readBody(request, createCatalogSchema);
  return newContainer({ kind: 'catalog', path: [...metalakeOf(request).path, body.name] }, body);
}

export function addCatalogRoutes(app: FastifyInstance, catalog: Catalog): void {
  const { entities, containers } = catalog;
  app.get(`${METALAKE}/catalogs`, async (request) => {
    if (!queryFlag(request, 'details')) return listIdentifiers(catalog, request, metalakeOf(request), 'catalog');
    const catalogs = await entities.list(request.caller, metalakeOf(request), 'catalog');
    return ok({ catalogs: catalogs.map((each) => containerToWire(request.caller, each)) });
  });
  app.post(`${METALAKE}/catalogs`, async (request) =>
    answer(request, await containers.create(request.caller, readNewCatalog(request))),
  );
  app.post(`${METALAKE}/catalogs/testConnection`, async (request) => {
    const tried = readNewCatalog(request);
    try {
      await containers.check(request.caller, tried);
      if (await entities.find(request.caller, tried.name, 'see'))
        throw alreadyExists('catalog', formatName(tried.name));
      return ok();
    } catch (error) {
      // The test ran, so its result is a 200 whatever it found.
      if (hasType(error, 'invalid', 'not-found', 'already-exists', 'not-in-use', 'unavailable'))
        return errorBody(error);
      throw error;
    }
  });
  addItemRoutes(app, catalog, CATALOG, catalogOf, allUpdates);
  addInUseRoutes(app, catalog, CATALOG, catalogOf);
}

/** The Python client percent-encodes the name in the body of a create, and then looks for the plain one. */
function intendedSchemaName(request: FastifyRequest, name: string): string {
  if (!isPythonClient(request) || !/^([\w.~-]|%[0-9A-F]{2})+$/.test(name)) return name;
  try {
    return decodeURIComponent(name);
  } catch {
    return name;
  }
}

export function addSchemaRoutes(app: FastifyInstance, catalog: Catalog): void {
  app.get(`${CATALOG}/schemas`, async (request) => {
    const parent = queryText(request, 'parentSchema');
    return listIdentifiers(catalog, request, parent ? schemaOf(request, parent) : catalogOf(request), 'schema');
  });
  app.post(`${CATALOG}/schemas`, async (request) => {
    const body = readBody(request, createSchema);
    const name = schemaOf(request, intendedSchemaName(request, body.name));
    for (const level of name.path.slice(2)) checkName('schema', level);
    return answer(request, await catalog.containers.create(request.caller, newContainer(name, body)));
  });
  addItemRoutes(app, catalog, SCHEMA, schemaOf, propertyUpdates);
  app.delete(SCHEMA, async (request) =>
    answerDrop(catalog.drops.drop(request.caller, schemaOf(request), { cascade: queryFlag(request, 'cascade') })),
  );
}
