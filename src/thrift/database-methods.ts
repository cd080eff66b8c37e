import { method, methods } from './method.js';
import { database, parameters, strings } from './structs.js';
import { bool, string, struct } from './types.js';

const createRequest = struct({
  name: [1, string],
  description: [2, string, '?'],
  locationUri: [3, string, '?'],
  parameters: [4, parameters, '?'],
  ownerName: [6, string, '?'],
});
const dropRequest = struct({
  name: [1, string],
  ignoreUnknownDb: [3, bool, '?'],
  deleteData: [4, bool, '?'],
  cascade: [5, bool, '?'],
});
const alterRequest = struct({ oldDbName: [1, string], newDb: [2, database] });

const CREATE = ['AlreadyExists', 'InvalidObject', 'Meta'] as const;
const DROP = ['NoSuchObject', 'InvalidOperation', 'Meta'] as const;

export const databaseMethods = methods({
  get_all_databases: method({}, strings, 'Meta'),
  get_databases: method({ pattern: [1, string, '?'] }, strings, 'Meta'),
  get_database: method({ name: [1, string] }, database, 'NoSuchObject', 'Meta'),
  get_database_req: method({ request: [1, struct({ name: [1, string] })] }, database, 'NoSuchObject', 'Meta'),
  create_database: method({ database: [1, database] }, undefined, ...CREATE),
  create_database_req: method({ request: [1, createRequest] }, undefined, ...CREATE),
  alter_database: method({ name: [1, string], database: [2, database] }, undefined, 'Meta', 'NoSuchObject'),
  alter_database_req: method({ request: [1, alterRequest] }, undefined, 'Meta', 'NoSuchObject'),
  drop_database: method({ name: [1, string], deleteData: [2, bool, '?'], cascade: [3, bool, '?'] }, undefined, ...DROP),
  drop_database_req: method({ request: [1, dropRequest] }, undefined, ...DROP),
});
