// Calls that clients make in passing, and those of the features that are refused. A struct has only the fields in use.
import { method, methods } from './method.js';
import { strings } from './structs.js';
import { i64, list, string, struct } from './types.js';

const nothing = struct({});
/** The replies that wrap one list, which is always empty here. */
const wrappedList = struct({ items: [1, list(nothing)] });
const CONSTRAINTS = method({}, wrappedList, 'Meta', 'NoSuchObject');

export const otherMethods = methods({
  set_ugi: method({ user: [1, string, '?'], groups: [2, strings, '?'] }, strings, 'Meta'),
  shutdown: method({}, undefined),
  flushCache: method({}, undefined),
  getVersion: method({}, string),
  get_config_value: method({ name: [1, string, '?'], fallback: [2, string, '?'] }, string, 'ConfigValSecurity'),
  get_current_notificationEventId: method({}, struct({ eventId: [1, i64] })),

  get_functions: method({}, strings, 'Meta'),
  get_all_functions: method({}, wrappedList, 'Meta'),
  get_function: method({ dbName: [1, string], name: [2, string] }, nothing, 'Meta', 'NoSuchObject'),
  drop_function: method({ dbName: [1, string], name: [2, string] }, undefined, 'NoSuchObject', 'Meta'),
  create_function: method({}, undefined, 'AlreadyExists', 'InvalidObject', 'Meta', 'NoSuchObject'),
  alter_function: method({}, undefined, 'InvalidOperation', 'Meta'),

  get_role_names: method({}, strings, 'Meta'),
  list_roles: method({}, list(nothing), 'Meta'),
  list_privileges: method({}, list(nothing), 'Meta'),
  get_privilege_set: method({}, nothing, 'Meta'),
  get_principals_in_role: method({}, wrappedList, 'Meta'),
  get_role_grants_for_principal: method({}, wrappedList, 'Meta'),
  create_role: method({}, nothing, 'Meta'),
  drop_role: method({}, nothing, 'Meta'),
  grant_revoke_role: method({}, nothing, 'Meta'),
  grant_revoke_privileges: method({}, nothing, 'Meta'),

  get_primary_keys: CONSTRAINTS,
  get_foreign_keys: CONSTRAINTS,
  get_unique_constraints: CONSTRAINTS,
  get_not_null_constraints: CONSTRAINTS,
  get_default_constraints: CONSTRAINTS,
  get_check_constraints: CONSTRAINTS,
  get_all_table_constraints: method({}, struct({ constraints: [1, nothing] }), 'Meta', 'NoSuchObject'),

  open_txns: method({}, nothing),
  get_open_txns: method({}, nothing),
  allocate_table_write_ids: method({}, nothing, 'NoSuchTxn', 'TxnAborted', 'Meta'),
  truncate_table: method({}, undefined, 'Meta'),
  truncate_table_req: method({}, nothing, 'Meta'),
});
