import type { VNode } from 'preact';
import type { CallOptions } from '../../src/client/index.js';
import { DEFAULT_CATALOG, formatName, leafOf, parentName, parseName } from '../../src/model/names.js';
import type { Offer } from '../../src/model/offer.js';
import { shortName } from '../lib/format.js';
import { type Loaded, useLoad } from '../lib/load.js';
import { usePages } from '../lib/pages.js';
import { go, href, hrefWith, type Query, replace, tableHref } from '../lib/router.js';
import { metalakeNames, whereAllowed } from '../lib/scopes.js';
import { client, me, type Reply } from '../lib/session.js';
import { Await, Badge, Offered } from '../ui/feedback.js';
import { Form } from '../ui/form.js';
import { type Column, PagedGrid } from '../ui/grid.js';
import { Empty, Page } from '../ui/layout.js';
import { Copyable, LastSize } from '../ui/text.js';
import { ImportLink } from './import/link.js';
import { NewSchemaButton } from './new-schema.js';
import { Policies } from './policies/policies.js';

const PAGE_SIZE = 50;

function schemaOf(table: string): string {
  const parent = parentName(parseName('table', table));
  return parent ? shortName(formatName(parent)) : '';
}

const columns: Column<Reply<'listTables'>['items'][number]>[] = [
  [
    'Name',
    ({ name }) => (
      <a class="name" href={tableHref(name)}>
        {leafOf(parseName('table', name))}
      </a>
    ),
    'text',
  ],
  ['Schema', ({ name }) => schemaOf(name), 'text'],
  ['Format', ({ kind, format }) => <Badge>{kind === 'view' ? `${format} view` : format}</Badge>],
  ['Size', ({ kind, size }) => kind === 'table' && <LastSize of={size} />, 'number'],
  ['Location', ({ location }) => location, 'code'],
];

export function FirstTable(): VNode {
  const tree = useLoad(loadTree, [], { costly: true });
  return (
    <Empty title={me().admin ? 'There are no tables yet' : 'You can see no tables'}>
      <p>
        {me().admin || 'An administrator can grant you a role. '}
        Adopt a folder that you already have, here or from a shell. No file is moved or changed.
      </p>
      <Copyable text="lakewarden table add orders /data/orders" />
      <AdoptLink tree={tree.data} /> <ImportLink />
    </Empty>
  );
}

type Container = Reply<'listSchemas'>['items'][number];

/** The catalogs that are in use, each with its schemas. */
async function loadTree(options: CallOptions): Promise<{ catalog: Container; schemas: Container[] }[]> {
  const lists = await whereAllowed(await metalakeNames(options), (parent) =>
    client.listCatalogs({ parent, actions: true }, options),
  );
  const catalogs = lists.flatMap(({ items }) => items.filter(({ inUse }) => inUse));
  return whereAllowed(catalogs, async (catalog) => ({
    catalog,
    schemas: (await client.listSchemas({ parent: catalog.name, actions: true }, options)).items,
  }));
}

type CatalogTree = Awaited<ReturnType<typeof loadTree>>;

const isOpen = ({ actions }: Container): boolean => actions?.createInside.obstacle === undefined;

/** Offered if it is possible in any of the containers. */
function offerInAny(containers: readonly Container[]): Offer | undefined {
  return (containers.find(isOpen) ?? containers[0])?.actions?.createInside;
}

function AdoptLink({ tree = [], schema }: { tree?: CatalogTree; schema?: string }): VNode {
  const schemas = tree.flatMap((each) => each.schemas);
  const chosen = schemas.find(({ name }) => name === schema);
  return (
    <Offered offer={offerInAny(chosen ? [chosen] : schemas)} to="adopt a folder">
      <a class="button primary" href={href(['add'], { schema: chosen?.name })}>
        Adopt a folder
      </a>
    </Offered>
  );
}

function Tree({ tree, query }: { tree: Loaded<CatalogTree>; query: Query }): VNode {
  const link = (label: string, scope: Query, depth = 0): VNode => (
    <a
      key={scope.schema ?? scope.catalog}
      href={href(['tables'], { ...scope, q: query.q })}
      class={scope.schema ? undefined : 'catalog'}
      style={{ '--depth': depth }}
      aria-current={scope.catalog === query.catalog && scope.schema === query.schema ? 'true' : undefined}
    >
      {label}
    </a>
  );
  const schemaLink = ({ name: schema }: Container): VNode => {
    const name = parseName('schema', schema);
    return link(leafOf(name), { schema }, name.path.length - 2);
  };
  return (
    <nav class="tree" aria-label="Catalogs and schemas">
      {link('All tables', {})}
      <Await of={tree}>
        {(all) =>
          all.flatMap(({ catalog, schemas }) => [
            link(shortName(catalog.name), { catalog: catalog.name }),
            ...schemas.map(schemaLink),
          ])
        }
      </Await>
    </nav>
  );
}

/** The full form of a name in the address, which a person may have shortened or mistyped. */
function fullName(kind: 'catalog' | 'schema', text: string | undefined): string | undefined {
  try {
    return text && formatName(parseName(kind, text));
  } catch {
    return text;
  }
}

export function Tables({ query }: { query: Query }): VNode {
  const { q = '' } = query;
  const [catalog, schema] = [fullName('catalog', query.catalog), fullName('schema', query.schema)];
  const search = q.trim() || undefined;
  const filter = { catalog, schema, search, exactFirst: true };
  const tree = useLoad(loadTree, []);
  const tables = usePages(
    (pageToken, options) => client.listTables({ ...filter, limit: PAGE_SIZE, pageToken }, options),
    [filter],
  );
  const scope = schema ?? catalog;
  const openCatalogs = (tree.data ?? []).map((each) => each.catalog).filter(isOpen);
  const current = tree.data?.find((each) => [each.catalog, ...each.schemas].some(({ name }) => name === scope));
  const openFirst = async (): Promise<void> => {
    // Asked afresh, since Enter may come before the list has caught up with the typing.
    const [first] = (await client.listTables({ ...filter, limit: 1 }).catch(() => undefined))?.items ?? [];
    if (first) go(tableHref(first.name));
  };
  const empty =
    search || scope ? (
      <Empty title={search ? `No table has “${search}” in its name` : 'There are no tables here'}>
        {scope && <a href={href(['tables'], { q })}>Look outside {shortName(scope)}</a>}
      </Empty>
    ) : (
      <FirstTable />
    );
  return (
    <Page
      title="Tables"
      actions={
        <>
          {openCatalogs.length > 0 && (
            <NewSchemaButton
              catalogs={openCatalogs.map(({ name }) => name)}
              preferred={current?.catalog.name ?? fullName('catalog', DEFAULT_CATALOG)}
            />
          )}
          <AdoptLink tree={tree.data} schema={schema} />
        </>
      }
    >
      <div class="browser">
        <Tree tree={tree} query={{ q, catalog, schema }} />
        <div class="stack">
          <section class="card table-list">
            <Form look="toolbar" onSubmit={openFirst}>
              <input
                id="search"
                type="search"
                class="grow"
                aria-label="Search tables"
                placeholder={`Search ${scope ? shortName(scope) : 'all tables'} by name`}
                autocomplete="off"
                value={q}
                onInput={(event) => replace(hrefWith({ q: event.currentTarget.value }))}
              />
              <kbd>/</kbd>
            </Form>
            <PagedGrid pages={tables} columns={columns} empty={empty} />
          </section>
          {scope && current && <Policies key={scope} kind={schema ? 'schema' : 'catalog'} name={scope} />}
        </div>
      </div>
    </Page>
  );
}
