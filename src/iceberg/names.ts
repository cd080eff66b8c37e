// Errors in Iceberg's own words, which clients and their tests match on.
import { LocationTaken } from '../ledger/claims.js';
import { invalid, LakewardenError } from '../model/errors.js';
import type { Name } from '../model/names.js';

/** A namespace, table or view as Iceberg clients name it: its levels below the catalog, with dots. */
export function dotted({ path }: Name): string {
  return path.slice(2).join('.');
}

/** `occupant` has the name that a table or view asks for. */
export class NameTaken extends LakewardenError {
  readonly occupant: string;

  constructor(name: Name, occupant: Name, format: string | undefined) {
    const kind = occupant.kind === 'view' ? 'View' : 'Table';
    const clash = occupant.kind === name.kind ? kind : `${kind} with same name`;
    super('already-exists', `${clash} already exists: ${dotted(name)}${format ? `, in the format ${format}` : ''}`);
    this.occupant = kind;
  }
}

/** Clients read a 409 as "the table exists" on a create and as "try again" on a commit. A taken path is neither. */
export function asBadRequest(error: unknown): never {
  throw error instanceof LocationTaken ? invalid(error.message) : error;
}
