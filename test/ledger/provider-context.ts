import { randomUUID } from 'node:crypto';
import type { TableLocationContext, TableReleaseContext } from '../../src/ledger/providers/provider.js';

export const orders = { metalake: 'default', catalog: 'main', schema: ['sales'], table: 'orders' };

export function locationContext(overrides: Partial<TableLocationContext> = {}): TableLocationContext {
  return Object.freeze({
    allocationId: randomUUID(),
    tableIdentifier: orders,
    format: 'lance',
    tableProperties: {},
    schemaProperties: {},
    catalogProperties: {},
    existingData: false,
    principal: 'ana',
    signal: new AbortController().signal,
    ...overrides,
  });
}

export function releaseContext(context: TableLocationContext, overrides = {}): TableReleaseContext {
  return Object.freeze({ ...context, purge: true, dataDeleted: true, reason: 'dropped', ...overrides });
}
