import type { ComponentChildren, VNode } from 'preact';
import { useContext } from 'preact/hooks';
import { number } from '../lib/format.js';
import type { Pages } from '../lib/pages.js';
import { hrefKeepingPlace, replace, route } from '../lib/router.js';
import { useStore } from '../lib/store.js';
import { Await, Failure, Notice } from './feedback.js';
import { CardTitle } from './layout.js';

/** A heading, what to show for a row, and how to set it. `text` and `code` break anywhere, as long names must. */
export type Column<Row> = readonly [
  string,
  (row: Row) => ComponentChildren,
  ('number' | 'text' | 'code' | 'line' | 'actions')?,
];

interface GridProps<Row> {
  readonly rows: readonly Row[];
  readonly columns: readonly Column<Row>[];
  /** Needed where a row has a button, so that an open dialog stays with its row when the list changes. */
  readonly keyOf?: (row: Row) => string;
  readonly empty?: VNode;
  /** How many rows show at first. */
  readonly first?: number;
}

const MORE_ROWS = 200;

export function Grid<Row>({ rows, columns, keyOf, empty, first = MORE_ROWS }: GridProps<Row>): VNode {
  const rowsKey = `${useContext(CardTitle).toLowerCase().replace(/\W+/g, '-')}.rows`;
  const shown = Math.max(first, Number(useStore(route).query[rowsKey]) || 0);
  if (rows.length === 0 && empty) return empty;
  return (
    <>
      <div class="scroll">
        <table class={columns.some(([, , look]) => look === 'actions') ? 'with-actions' : undefined}>
          <thead>
            <tr>
              {columns.map(([heading, , look]) => (
                <th key={heading} class={look} scope="col">
                  {look === 'actions' ? <span class="unseen">{heading}</span> : heading}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, shown).map((row, i) => (
              <tr key={keyOf?.(row) ?? i}>
                {columns.map(([heading, cell, look]) => (
                  <td key={heading} class={look} data-label={heading}>
                    {cell(row)}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      {rows.length > shown && (
        <footer>
          <span class="muted grow">
            {number(shown)} of {number(rows.length)}
          </span>
          <button type="button" onClick={() => replace(hrefKeepingPlace({ [rowsKey]: String(shown + MORE_ROWS) }))}>
            Show more
          </button>
        </footer>
      )}
    </>
  );
}

function Pager<Row>({ pages: { number, data, walk, next, previous } }: { pages: Pages<Row> }): VNode | null {
  if (number === 1 && !data?.nextPageToken) return null;
  return (
    <footer>
      <span class="muted grow">Page {number}</span>
      <button type="button" disabled={number === 1 || walk.busy} onClick={previous}>
        Previous
      </button>
      <button type="button" disabled={!data?.nextPageToken} onClick={next}>
        Next
      </button>
    </footer>
  );
}

/** A list that the server gives a page at a time. */
export function PagedGrid<Row>({ pages, ...grid }: Omit<GridProps<Row>, 'rows'> & { pages: Pages<Row> }): VNode {
  return (
    <Await of={pages}>
      {({ items }) => (
        <>
          {pages.lost && <Notice tone="info">{pages.lost}</Notice>}
          <Grid rows={items} {...grid} />
          <Failure error={pages.walk.error} />
          <Pager pages={pages} />
        </>
      )}
    </Await>
  );
}
