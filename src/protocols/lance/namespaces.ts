import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import { visibleProperties } from '../../access/storage-secrets.js';
import type { NewContainer } from '../../catalog/containers.js';
import type { BegunDrop } from '../../catalog/drops.js';
import { retryLostRaces } from '../../catalog/entity-writes.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { alreadyExists, hasType, invalid } from '../../model/errors.js';
import { formatName } from '../../model/names.js';
import type { Properties } from '../../model/properties.js';
import { optional, propertiesSchema } from '../../support/validate.js';
import {
  createModeSchema,
  idOf,
  LANCE_ONLY,
  type LanceContext,
  listPage,
  modeSchema,
  namespaceName,
  pageOf,
  readBody,
} from './request.js';

const createSchema = z.object({ mode: createModeSchema, properties: optional(propertiesSchema) });
const dropSchema = z.object({ mode: modeSchema('Fail', 'Skip'), behavior: modeSchema('Restrict', 'Cascade') });

function describe(caller: Caller, namespace: Entity): { properties: Properties } {
  return { properties: visibleProperties(caller, namespace) };
}

/** Drops what has the name and creates its successor in one transaction, so that a refused create drops nothing. */
function overwrite({ catalog }: LanceContext, caller: Caller, container: NewContainer): Promise<Entity> {
  return retryLostRaces(async () => {
    const present = await catalog.entities.find(caller, container.name, 'admin');
    const drop = present && (await catalog.drops.prepare(caller, present, { ...LANCE_ONLY, cascade: true }));
    let dropped: BegunDrop | undefined;
    const created = await catalog.containers.create(caller, container, async (tx) => {
      dropped = await drop?.(tx);
    });
    if (dropped) await catalog.drops.finish(dropped);
    return created;
  });
}

/** The root is the metalake, the first level a catalog, and each level below a schema. */
export function namespaceRoutes(app: FastifyInstance, context: LanceContext): void {
  const { entities, containers, drops } = context.catalog;

  app.post('/namespace/:id/create', async (request) => {
    const { caller } = request;
    const name = namespaceName(context, idOf(request));
    const { mode, properties } = readBody(request, createSchema);
    if (mode === 'Overwrite') {
      if (name.kind === 'metalake') throw invalid('The root namespace cannot be overwritten');
      return describe(caller, await overwrite(context, caller, { name, properties }));
    }
    try {
      if (name.kind === 'metalake') throw alreadyExists(name.kind, formatName(name));
      // A writer of a catalog may not create it, but may ask for it to exist if it does already.
      const present = mode === 'ExistOk' && (await entities.find(caller, name, 'see').catch(() => undefined));
      return describe(caller, present || (await containers.create(caller, { name, properties })));
    } catch (error) {
      if (mode !== 'ExistOk' || !hasType(error, 'already-exists')) throw error;
      return describe(caller, await entities.resolve(caller, name, 'see'));
    }
  });

  for (const path of ['/namespace/:id/list', '/namespace/list']) {
    app.get(path, async (request) => {
      const name = namespaceName(context, idOf(request));
      const kind = name.kind === 'metalake' ? 'catalog' : 'schema';
      const { names, page_token } = await listPage(pageOf(request), (page) =>
        entities.listNames(request.caller, name, kind, page),
      );
      return { namespaces: names, page_token };
    });
  }

  app.post('/namespace/:id/describe', async (request) => {
    const { caller } = request;
    return describe(caller, await entities.resolve(caller, namespaceName(context, idOf(request)), 'see'));
  });

  app.post('/namespace/:id/exists', async (request, reply) => {
    await entities.resolve(request.caller, namespaceName(context, idOf(request)), 'see');
    return reply.send();
  });

  app.post('/namespace/:id/drop', async (request) => {
    const name = namespaceName(context, idOf(request));
    const { mode, behavior } = readBody(request, dropSchema);
    if (name.kind === 'metalake') throw invalid('The root namespace cannot be dropped');
    try {
      const { entity } = await drops.drop(request.caller, name, { ...LANCE_ONLY, cascade: behavior === 'Cascade' });
      return describe(request.caller, entity);
    } catch (error) {
      // Not the specification's 204, since clients parse every success as JSON.
      if (mode === 'Skip' && hasType(error, 'not-found')) return {};
      throw error;
    }
  });
}
