// What a drop can do to a table's files. The server decides; a test holds this to its rules.
import type { TableReply } from '../../src/client/endpoints/catalog.js';
import { disablesGc } from '../../src/model/entity.js';
import { isTrue, type Properties } from '../../src/model/properties.js';

export interface DropChoices {
  /** Why the files cannot be deleted, if they cannot. */
  readonly obstacle?: string;
  /** A drop that says nothing about the files deletes them, as `lakewarden table drop` does. */
  readonly deletesByDefault: boolean;
}

/** Their metadata lists their files. */
const PROVING_FORMATS = ['iceberg', 'lance'];

/** `above` has the properties of the table's metalake, catalog and schemas. */
export function dropChoices(
  { kind, format, owned, properties }: TableReply,
  above: readonly Properties[],
): DropChoices {
  if ([properties, ...above].some(disablesGc)) {
    return { obstacle: 'gc.enabled=false is set on this table or above it', deletesByDefault: false };
  }
  if (!owned && !PROVING_FORMATS.includes(format)) {
    return {
      obstacle: "the folder was adopted, and nothing proves which files are the table's",
      deletesByDefault: false,
    };
  }
  return { deletesByDefault: owned && !isTrue(properties.external) && !(kind === 'table' && format === 'iceberg') };
}
