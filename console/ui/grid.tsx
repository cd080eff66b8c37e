import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { number } from '../lib/format.js';
import type { Paging } from '../lib/load.js';

/** A heading, what to show for a row, and how to set it. */
export type Column<Row> = readonly [string, (row: Row) => ComponentChildren, ('number' | 'code' | 'line' | 'actions')?];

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
  const [shown, setShown] = useState(first);
  if (rows.length === 0 && empty) return empty;
  return (
    <>
      <div class="scroll">
        <table>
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
                  <td key={heading} class={look}>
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
          <button type="button" onClick={() => setShown(shown + MORE_ROWS)}>
            Show more
          </button>
        </footer>
      )}
    </>
  );
}

export function Pager({ paging, next }: { paging: Paging; next: string | undefined }): VNode | null {
  if (paging.page === 0 && !next) return null;
  return (
    <footer>
      <span class="muted grow">Page {paging.page + 1}</span>
      <button type="button" disabled={paging.page === 0} onClick={paging.previous}>
        Previous
      </button>
      <button type="button" disabled={!next} onClick={() => next && paging.next(next)}>
        Next
      </button>
    </footer>
  );
}
