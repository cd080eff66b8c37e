import type { CreateTableInput, TableDescription } from '@aws-sdk/client-dynamodb';
import { invalid, unavailable } from '../../model/errors.js';
import { backOff, sleep } from '../../support/back-off.js';
import { formatDuration } from '../../support/duration.js';
import { type Connection, isRefusal, retrying } from './connection.js';

async function describe(connection: Connection): Promise<TableDescription | undefined> {
  const input = { TableName: connection.settings.table };
  try {
    const reply = await retrying(undefined, () =>
      connection.send((client, options) => client.describeTable(input, options)),
    );
    if (!reply.Table) throw invalid(`The answer about the ${connection.place} is not DynamoDB's. Check the endpoint`);
    return reply.Table;
  } catch (error) {
    if (isRefusal(error, 'ResourceNotFoundException')) return undefined;
    throw error;
  }
}

async function create(connection: Connection): Promise<void> {
  const { table, billingMode, readCapacity, writeCapacity } = connection.settings;
  const input: CreateTableInput = {
    TableName: table,
    KeySchema: [{ AttributeName: 'key', KeyType: 'HASH' }],
    AttributeDefinitions: [{ AttributeName: 'key', AttributeType: 'S' }],
    BillingMode: billingMode,
    ProvisionedThroughput:
      billingMode === 'PROVISIONED'
        ? { ReadCapacityUnits: readCapacity, WriteCapacityUnits: writeCapacity }
        : undefined,
  };
  try {
    await retrying(undefined, () => connection.send((client, options) => client.createTable(input, options)));
  } catch (error) {
    if (!isRefusal(error, 'ResourceInUseException')) throw error;
  }
}

function checkKeySchema(connection: Connection, { KeySchema = [], AttributeDefinitions = [] }: TableDescription): void {
  const keys = KeySchema.map(({ AttributeName, KeyType }) => {
    const type = AttributeDefinitions.find((each) => each.AttributeName === AttributeName)?.AttributeType;
    return `the ${KeyType === 'HASH' ? 'partition' : 'sort'} key '${AttributeName}' of type ${type}`;
  }).join(' and ');
  const wanted = "the partition key 'key' of type S";
  if (keys !== wanted) {
    throw invalid(
      `The ${connection.place} has ${keys}, but locks need ${wanted} and no sort key. ` +
        'Name another table, which will be created if it is missing',
    );
  }
}

/** Creates the lock table if it is missing, checks its key schema, and waits until it can be used. */
export async function ensureTable(connection: Connection): Promise<void> {
  const { tableCreationTimeoutMs } = connection.settings;
  const deadline = performance.now() + tableCreationTimeoutMs;
  let created = false;
  for (let attempt = 0; ; attempt++) {
    const table = await describe(connection);
    if (table) checkKeySchema(connection, table);
    if (table?.TableStatus === 'ACTIVE' || table?.TableStatus === 'UPDATING') return;
    // For a while after its creation, a table can still be described as missing.
    if (!table && !created) {
      await create(connection);
      created = true;
    } else if (performance.now() >= deadline) {
      const waited = formatDuration(tableCreationTimeoutMs);
      throw unavailable(`The ${connection.place} is still ${table?.TableStatus ?? 'missing'} after ${waited}`);
    }
    await sleep(Math.max(0, Math.min(backOff(attempt, 25, 2000), deadline - performance.now())));
  }
}
