import type { VNode } from 'preact';
import type { CallOptions } from '../../../src/client/index.js';
import { useLoad } from '../../lib/load.js';
import { href } from '../../lib/router.js';
import { metalakeNames, whereAllowed } from '../../lib/scopes.js';
import { client, type Reply } from '../../lib/session.js';

export type ListedCatalog = Reply<'listCatalogs'>['items'][number];

export const mayImport = ({ actions }: ListedCatalog): boolean => actions?.import?.obstacle === undefined;

export async function loadCatalogs(options: CallOptions): Promise<ListedCatalog[]> {
  const lists = await whereAllowed(await metalakeNames(options), (parent) =>
    client.listCatalogs({ parent, actions: true }, options),
  );
  return lists.flatMap(({ items }) => items.filter(({ inUse }) => inUse));
}

/** Shown to those who may import into some catalog. */
export function ImportLink({ location }: { location?: string }): VNode | null {
  if (!useLoad(loadCatalogs, []).data?.some(mayImport)) return null;
  return (
    <a class="button" href={href(['import'], { location })}>
      Import a whole lake
    </a>
  );
}
