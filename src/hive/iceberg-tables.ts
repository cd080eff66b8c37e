import { isDeepStrictEqual } from 'node:util';
import { DDL_TIME } from '../formats/hive/from-hive.js';
import { toHiveTable } from '../formats/hive/to-hive.js';
import { pointerOf } from '../formats/iceberg/kinds.js';
import type { Iceberg } from '../iceberg/iceberg.js';
import type { Caller } from '../model/caller.js';
import type { Table } from '../model/entity.js';
import { conflict, invalid, unsupported } from '../model/errors.js';
import { formatName } from '../model/names.js';
import { nonBlank, without } from '../model/properties.js';
import type { HiveTable } from '../thrift/structs.js';

const POINTER = 'metadata_location';

/** The value that a parameter must still have for a change to go ahead. */
export interface Expectation {
  readonly key: string;
  readonly value: string;
}

/** Iceberg's clients know a lost race by the start of this message. */
export function modified(key: string, found: string | undefined, expected: string): Error {
  return conflict(
    `The table has been modified. The parameter value for key '${key}' is '${found}'. The expected value was '${expected}'`,
  );
}

function settingsOf({ parameters = {}, sd }: HiveTable): unknown {
  return [without(parameters, DDL_TIME, POINTER), sd?.cols?.map(({ name, type }) => [name, type]), sd?.location];
}

/** An `alter_table` that keeps an Iceberg table's or view's name. All that can change is its pointer. */
export async function commitThroughHive(
  iceberg: Iceberg,
  caller: Caller,
  table: Table,
  sent: HiveTable,
  expected: Expectation | undefined,
): Promise<void> {
  const name = formatName(table.name);
  const file = nonBlank(sent.parameters?.[POINTER]);
  if (!file) throw invalid(`${name} is an Iceberg ${table.name.kind}, and needs the parameter ${POINTER}`);
  // A client that takes a lock sends no expectation, but a REST commit can still get in between.
  const base = expected?.key === POINTER ? expected.value : nonBlank(sent.parameters?.previous_metadata_location);
  if (base !== undefined) {
    return iceberg.swapPointer(caller, table.name, {
      base,
      file,
      stale: (current) => modified(POINTER, current, base),
    });
  }
  const { metadataLocation } = pointerOf(table);
  if (file !== metadataLocation) throw modified(POINTER, metadataLocation, file);
  if (!isDeepStrictEqual(settingsOf(sent), settingsOf(toHiveTable(table, sent.dbName)))) {
    throw unsupported(
      `The columns and properties of ${name} are in its Iceberg metadata. Change them with an Iceberg client`,
    );
  }
}
