import type { TableActions } from '../../../src/client/endpoints/catalog.js';
import type { CallOptions } from '../../../src/client/index.js';
import type { Query } from '../../lib/router.js';
import { client, type Reply } from '../../lib/session.js';

/** A table, with what the server lets the user do to it. A change sends its `id`, since its name may pass to another. */
export type ShownTable = Reply<'getTable'> & TableActions;

export interface TabProps {
  readonly table: ShownTable;
  readonly query: Query;
}

export const isIceberg = ({ kind, format }: ShownTable): boolean => kind === 'table' && format === 'iceberg';

export async function loadTable(name: string, options: CallOptions): Promise<ShownTable> {
  const table = await client.getTable({ name }, options);
  return { ...table, ...(await client.getTableActions({ name, id: table.id }, options)) };
}

export interface DialogProps {
  readonly table: ShownTable;
  onClose(): void;
}
