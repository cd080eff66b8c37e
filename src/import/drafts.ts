// What the catalog would store for another catalog's table or view, and how it gets there.
import { checkLayout } from '../catalog/layout-rules.js';
import type { TableDefinition } from '../client/endpoints/import.js';
import { fromHiveTable, icebergPointerOf, isView } from '../formats/hive/from-hive.js';
import type { HiveDefinition } from '../formats/hive/hive-format.js';
import { ICEBERG, recordOf, tableKind, viewKind } from '../formats/iceberg/kinds.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { invalid } from '../model/errors.js';
import { checkLocation } from '../model/location.js';
import { leafOf, type Name } from '../model/names.js';
import { digestOf } from './digest.js';
import { type ImportServices, setOrigin } from './services.js';

export interface Draft extends Pick<Table, 'format' | 'comment' | 'properties' | 'layout'> {
  /** A Hive view has none. */
  readonly location: string | undefined;
  /** `present` is a mirror of the same kind and format, whose record is kept. */
  save(caller: Caller, present: Table | undefined): Promise<unknown>;
}

export interface Described {
  readonly name: Name;
  /** Equal for as long as the source's definition is, and known without reading a file. */
  readonly digest: string;
  /** For Iceberg, the source's current one. */
  readonly metadataFile?: string;
  draft(): Promise<Draft>;
}

async function icebergDraft({ iceberg }: ImportServices, name: Name, file: string): Promise<Draft> {
  if (name.kind === 'view') {
    const { metadata } = await iceberg.views.store.readForeign(file);
    const save: Draft['save'] = (caller, present) => iceberg.registerView(caller, name, file, present !== undefined);
    return { ...recordOf(viewKind, metadata), format: ICEBERG, location: metadata.location, save };
  }
  const { metadata } = await iceberg.tables.store.readForeign(file);
  const save: Draft['save'] = (caller, present) => iceberg.register(caller, name, file, present !== undefined);
  return { ...recordOf(tableKind, metadata), format: ICEBERG, location: metadata.location, save };
}

function hiveDraft({ catalog }: ImportServices, name: Name, hive: HiveDefinition): Draft {
  const { kind, ...given } = fromHiveTable({ ...hive, tableName: leafOf(name), dbName: '' });
  const existingData = kind === 'table';
  checkLayout(given.layout);
  if (given.location !== undefined) checkLocation(given.location);
  else if (existingData) throw invalid('It has no location, so its rows are not in files');
  const record = { ...given, ...catalog.formats.get(given.format).check?.({ ...given, existingData }, false) };
  const save: Draft['save'] = (caller, present) => {
    if (!present) return catalog.tables.create(caller, { ...record, name, existingData });
    if (existingData) {
      const request = { ...record, name, existingData, ifExists: 'replace' } as const;
      return catalog.tables.create(caller, request, { isSameTable: async () => true });
    }
    const { properties, layout, data, comment = null } = record;
    return catalog.tables.commit(caller, [{ table: present, changes: { properties, layout, data, comment } }], {
      action: 'alter',
      async inTransaction(tx, [view]) {
        if (view && caller.importing) await setOrigin(tx, caller, view, caller.importing);
      },
    });
  };
  return { ...record, save };
}

export function describe(services: ImportServices, { path }: Name, definition: TableDefinition): Described {
  const byFile = (name: Name, file: string): Described => ({
    name,
    digest: digestOf(file),
    metadataFile: file,
    draft: () => icebergDraft(services, name, file),
  });
  if (!('hive' in definition)) return byFile({ kind: definition.kind, path }, definition.metadataLocation);
  const { hive } = definition;
  const name: Name = { kind: isView(hive) ? 'view' : 'table', path };
  const file = icebergPointerOf(hive);
  if (file) return byFile(name, file);
  return { name, digest: digestOf(hive), draft: async () => hiveDraft(services, name, hive) };
}
