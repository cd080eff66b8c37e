import { notFound, unsupported } from '../../model/errors.js';
import { type Method, ThriftException } from '../../thrift/method.js';
import { otherMethods as methods } from '../../thrift/other-methods.js';
import type { HiveContext } from './context.js';
import { withoutCatalog } from './names.js';

/** The release of Hive whose calls and behaviour are closest to these. */
const VERSION = '3.1.0';

/** The calls that touch nothing in the catalog. Any client that is let in may make them. */
export function handleOtherCalls({ service }: HiveContext): void {
  const refuse = (reason: string, ...refused: Method[]): void => {
    for (const method of refused) service.handle(method, () => Promise.reject(unsupported(reason)));
  };

  service.handle(methods.set_ugi, async (_caller, { user, groups = [] }, session) => {
    session.claimedUser = user;
    return groups;
  });
  service.handle(methods.shutdown, async () => {});
  service.handle(methods.flushCache, async () => {});
  service.handle(methods.getVersion, async () => VERSION);
  service.handle(methods.get_config_value, async (_caller, { name, fallback }) => {
    if (fallback !== undefined) return fallback;
    // Java clients read a reply without a value as null only if it comes as this exception.
    throw new ThriftException('MissingResult', `The setting ${name} is not set`);
  });
  service.handle(methods.get_current_notificationEventId, async () => ({ eventId: 0n }));

  service.handle(methods.get_functions, async () => []);
  service.handle(methods.get_all_functions, async () => ({ items: [] }));
  for (const method of [methods.get_function, methods.drop_function] as Method<{ dbName: string; name: string }>[]) {
    service.handle(method, (_caller, { dbName, name }) =>
      Promise.reject(notFound('function', `${withoutCatalog(dbName)}.${name}`)),
    );
  }
  refuse(
    'Permanent functions are not supported. Use CREATE TEMPORARY FUNCTION',
    methods.create_function,
    methods.alter_function,
  );

  service.handle(methods.get_role_names, async () => []);
  service.handle(methods.list_roles, async () => []);
  service.handle(methods.list_privileges, async () => []);
  service.handle(methods.get_privilege_set, async () => ({}));
  refuse(
    "Hive's roles and privileges are not supported. Use: lakewarden role grant",
    methods.create_role,
    methods.drop_role,
    methods.grant_revoke_role,
    methods.grant_revoke_privileges,
  );

  for (const method of [
    methods.get_principals_in_role,
    methods.get_role_grants_for_principal,
    methods.get_primary_keys,
    methods.get_foreign_keys,
    methods.get_unique_constraints,
    methods.get_not_null_constraints,
    methods.get_default_constraints,
    methods.get_check_constraints,
  ]) {
    service.handle(method, async () => ({ items: [] }));
  }
  service.handle(methods.get_all_table_constraints, async () => ({ constraints: {} }));

  refuse(
    'Transactional Hive tables are not supported. Use Iceberg tables',
    methods.open_txns,
    methods.get_open_txns,
    methods.allocate_table_write_ids,
  );
  refuse(
    "The server does not empty a table's folder, since that could not be undone. Use INSERT OVERWRITE, or drop the table",
    methods.truncate_table,
    methods.truncate_table_req,
  );
}
