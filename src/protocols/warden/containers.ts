import type { Catalog } from '../../catalog/catalog.js';
import type { ContainerChanges } from '../../catalog/containers.js';
import { type ContainerKind, containerEndpoints } from '../../client/endpoints/containers.js';
import { offerImport } from '../../import/services.js';
import type { Caller } from '../../model/caller.js';
import type { Entity } from '../../model/entity.js';
import { invalid } from '../../model/errors.js';
import { DEFAULT_CATALOG, DEFAULT_METALAKE, formatName, leafOf, type Name, parseName } from '../../model/names.js';
import { changeProperties, containerToWire, dropToWire, idFromWire } from './entity-wire.js';
import { createOrShow } from './if-not-exists.js';
import { checkSafetyProperties } from './safety-properties.js';
import type { Warden } from './warden.js';

async function listChildren(
  { entities }: Catalog,
  caller: Caller,
  kind: ContainerKind,
  parent?: string,
): Promise<Entity[]> {
  if (kind === 'metalake') return entities.list(caller, undefined, kind);
  if (kind === 'catalog') return entities.list(caller, parseName('metalake', parent ?? DEFAULT_METALAKE), kind);
  const catalog = await entities.resolveInUse(caller, parseName('catalog', parent ?? DEFAULT_CATALOG), 'see');
  return (await entities.containersBelow(caller, catalog)).slice(1);
}

function renamedLeaf(name: Name, newName: string): string {
  const renamed = parseName(name.kind, newName, name);
  // A single level stays beside the schema that it renames.
  const beside = renamed.path.length === 3 ? name.path.slice(0, 2) : name.path.slice(0, -1);
  if (JSON.stringify(renamed.path.slice(0, -1)) !== JSON.stringify(beside)) {
    throw invalid(`${formatName(name)} can be renamed, but not moved to ${formatName(renamed)}`);
  }
  return leafOf(renamed);
}

export function handleContainers(warden: Warden, catalog: Catalog): void {
  const { containers, entities, drops } = catalog;
  for (const kind of ['metalake', 'catalog', 'schema'] as const) {
    const { list, create, get, alter, drop } = containerEndpoints[kind];
    warden.handle(list, async ({ parent, actions }, caller) => {
      const children = await listChildren(catalog, caller, kind, parent);
      const items = children.map(async (entity) => ({
        ...containerToWire(caller, entity),
        actions: actions
          ? {
              createInside: await containers.offerCreateIn(caller, entity),
              import: kind === 'catalog' ? await offerImport(caller, entity) : undefined,
            }
          : undefined,
      }));
      return { items: await Promise.all(items) };
    });
    warden.handle(create, async ({ name: text, ifNotExists, ...rest }, caller) => {
      checkSafetyProperties(rest.properties);
      const name = parseName(kind, text);
      return createOrShow(
        ifNotExists,
        async () => containerToWire(caller, await containers.create(caller, { name, ...rest })),
        async () => containerToWire(caller, await entities.resolve(caller, name, 'see')),
      );
    });
    warden.handle(get, async ({ name }, caller) =>
      containerToWire(caller, await entities.resolve(caller, parseName(kind, name), 'see')),
    );
    warden.handle(alter, async ({ name: text, id, inUse, ...changes }, caller) => {
      const name = parseName(kind, text);
      const expected = { id: idFromWire(id) };
      if (inUse !== undefined) {
        if (kind === 'schema') throw invalid('Only metalakes and catalogs can be enabled and disabled');
        if (Object.keys(changes).length > 0) throw invalid('inUse is changed on its own');
        return containerToWire(caller, await containers.setInUse(caller, name, inUse, expected));
      }
      checkSafetyProperties(changes.set);
      const newName = changes.newName === undefined ? undefined : renamedLeaf(name, changes.newName);
      const change = ({ properties }: Entity): ContainerChanges => ({
        newName,
        comment: changes.comment,
        properties: changeProperties(properties, changes.set, changes.unset),
      });
      return containerToWire(caller, await containers.alter(caller, name, change, expected));
    });
    warden.handle(drop, async ({ name, id, ...options }, caller) =>
      dropToWire(catalog, caller, await drops.drop(caller, parseName(kind, name), { ...options, id: idFromWire(id) })),
    );
  }
}
