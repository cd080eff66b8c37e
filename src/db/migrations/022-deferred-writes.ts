import type { Migration } from '../migration.js';

/** Fails a transaction whose compare-and-swap has lost, when its commit was sent along. */
export const migration: Migration = ({ dialect }) =>
  dialect === 'sqlite'
    ? []
    : [
        `create function no_row_changed() returns void language plpgsql as $$ begin
          raise no_data_found using message = 'Another request changed the row first. Lakewarden handles this';
        end $$`,
      ];
