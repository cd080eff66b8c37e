import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, afterEach, describe, expect, test, vi } from 'vitest';
import { DynamoDbLockProvider } from '../../src/locks/dynamodb/provider.js';
import { readHudiLockSettings } from '../../src/locks/hudi-settings.js';
import { acquire, hashKey, LockHeldError, LockLostError, tryAcquire, withLock } from '../../src/locks/index.js';
import { closedEndpoint, credentials, hudiItem, startDynamo } from './dynamo.js';

const dynamo = await startDynamo();
const folder = mkdtempSync(join(tmpdir(), 'lakewarden-locks-'));
afterEach(() => vi.unstubAllEnvs());
afterAll(async () => {
  await dynamo.close();
  rmSync(folder, { recursive: true });
});

function open() {
  const table = dynamo.newTable();
  return { table, options: { tableName: 'trips', basePath: 's3://lake/trips', dynamodb: table.settings } };
}

function save(content: string | Buffer) {
  const file = join(folder, `${Math.random()}.properties`);
  writeFileSync(file, content);
  return file;
}

test('withLock holds every key around the work, and returns its result or its error', async () => {
  const { table, options } = open();
  const hash = hashKey('s3://lake/trips');
  expect(await withLock(options, () => table.keys())).toEqual([hash, `trips-${hash}`]);
  await expect(withLock(options, () => JSON.parse('{'))).rejects.toThrow(SyntaxError);
  expect(await table.keys()).toEqual([]);
});

test('an uncontended acquire and release costs two calls a key, after one look at the table', async () => {
  const { table, options } = open();
  await table.provider().prepare();
  table.calls.length = 0;
  for (const _ of [1, 2]) await withLock(options, () => {});
  const round = ['PutItem', 'PutItem', 'DeleteItem', 'DeleteItem'];
  expect(table.calls.map((call) => call.operation)).toEqual(['DescribeTable', ...round, ...round]);
});

test.each(['s3://lake/trips/', 's3a://lake/trips', 'S3A://lake/trips//', ' s3://lake/trips '])(
  'a writer that spells the path "%s" is excluded, under any name',
  async (basePath) => {
    const { options } = open();
    const lock = await acquire({ ...options, purpose: 'backfill' });
    expect(await tryAcquire({ ...options, basePath, tableName: 'renamed' })).toBeUndefined();
    await expect(acquire({ ...options, basePath, waitMs: 20 })).rejects.toMatchObject({
      holder: { purpose: 'backfill' },
    });
    expect(await lock.release()).toBe(true);
    expect(await (await tryAcquire({ ...options, basePath }))?.release()).toBe(true);
  },
);

describe('a wait', () => {
  const leaseMs = 1000;
  const key = hashKey('s3://lake/trips');

  /** A holder that has renewed before each look at its key, for as long as `isAlive` says. */
  async function held(isAlive: () => boolean) {
    const { table, options } = open();
    await table.provider().prepare();
    await table.put(hudiItem(key, leaseMs));
    const { inspect, tryAcquire } = DynamoDbLockProvider.prototype;
    for (const [name, original] of Object.entries({ inspect, tryAcquire })) {
      vi.spyOn(DynamoDbLockProvider.prototype, name).mockImplementation(async function (looked, ...rest) {
        if (looked === key && isAlive()) await table.put(hudiItem(key, leaseMs));
        return original.call(this, looked, ...rest);
      });
    }
    return { ...options, leaseMs };
  }

  test('takes over by default from a holder that dies one and a half leases into it', async () => {
    let start: number | undefined;
    const options = await held(() => {
      start ??= performance.now();
      return performance.now() - start < 1.5 * leaseMs;
    });
    expect(await (await acquire(options)).release()).toBe(true);
  });

  test('ends by default for a holder that lives on', async () => {
    await expect(acquire(await held(() => true))).rejects.toThrow(/is held by spark-driver-7$/);
  });

  test('that is shorter than a lease says that it cannot tell', async () => {
    await expect(acquire({ ...(await held(() => false)), waitMs: 0 })).rejects.toThrow(
      'A wait shorter than its lease of 1s cannot tell whether that holder is still alive',
    );
  });
});

test('a Hudi writer whose path ends in a slash excludes the holder of a Hudi table', async () => {
  const { table, options } = open();
  await table.provider().prepare();
  await table.put(hudiItem(hashKey('s3a://lake/trips/')));
  await expect(acquire({ ...options, hudi: true, waitMs: 0 })).rejects.toThrow('is held by spark-driver-7');
});

test('a holder whose heartbeats are applied, but never answered, keeps the lock', async () => {
  const { table, options } = open();
  table.inject((call) => (call.operation === 'UpdateItem' ? 'lose-reply' : undefined));
  const heartbeats = () => table.calls.filter((call) => call.operation === 'UpdateItem').length;
  await withLock({ ...options, leaseMs: 2000 }, async ({ signal }) => {
    await expect.poll(heartbeats).toBeGreaterThanOrEqual(6);
    expect(signal.aborted).toBe(false);
  });
});

test('the signal of a holder who is cut off aborts before anyone else gets the lock', async () => {
  const { table, options } = open();
  const events: string[] = [];
  let rival: Promise<unknown>;
  const result = withLock({ ...options, leaseMs: 1500 }, async ({ signal }) => {
    table.inject(() => 'hang');
    rival = withLock({ ...options, dynamodb: table.directSettings }, () => events.push('taken over'));
    await once(signal, 'abort');
    events.push('aborted');
    await rival;
    table.inject();
    return 'done';
  });
  await expect(result).rejects.toThrow('its lease of 2s could not be renewed in time');
  expect(events).toEqual(['aborted', 'taken over']);
});

test('a lock that was taken away between two heartbeats fails withLock', async () => {
  const { table, options } = open();
  await expect(withLock(options, ({ keys }) => table.put(hudiItem(keys[0])))).rejects.toThrow(LockLostError);
});

test('a release that fails is a warning, and the result stands', async () => {
  const { table, options } = open();
  const warn = vi.spyOn(process, 'emitWarning').mockImplementation(() => {});
  table.inject((call) => (call.operation === 'DeleteItem' ? 'deny' : undefined));
  expect(await withLock(options, () => 7)).toBe(7);
  expect(warn).toHaveBeenCalledWith(expect.stringContaining('stays taken until its lease ends'));
  warn.mockRestore();
});

test("the caller's signal reaches the work, and the lock stays held", async () => {
  const { options } = open();
  const cancel = new AbortController();
  await withLock({ ...options, signal: cancel.signal }, async ({ signal }) => {
    cancel.abort();
    expect(signal.aborted).toBe(true);
    expect(await tryAcquire(options)).toBeUndefined();
  });
});

describe('bad input is an error that names the cause, even with no time limit', () => {
  async function expectError(options, message) {
    const error = await acquire({ ...options, waitMs: options.waitMs ?? Infinity }).catch((thrown) => thrown);
    expect(error).not.toBeInstanceOf(LockHeldError);
    expect(error.message).toMatch(message);
  }

  test.each([
    [{ tableName: '' }, {}, 'table name of a lock must not be empty'],
    [{ basePath: '' }, {}, 'base path of a lock must not be empty'],
    [{ leaseMs: 5 }, {}, 'The lease must be'],
    [{ waitMs: Number.NaN }, {}, 'The wait for a lock must be'],
    [{ purpose: 'a\nb' }, {}, 'must be one line'],
    [{ hudiConfig: join(folder, 'missing') }, {}, /Cannot read the lock settings in .*ENOENT/],
    [{}, { table: 'a b' }, "table name 'a b' must be"],
    [{}, { region: 'x.example/' }, 'is not an AWS region'],
    [{}, { endpoint: 'ftp://127.0.0.1' }, 'is not an HTTP or HTTPS address'],
    [{}, { billingMode: 'FREE' }, 'PAY_PER_REQUEST or PROVISIONED'],
    [{}, { readCapacity: 0 }, 'read capacity must be'],
    [{}, { secretAccessKey: undefined }, 'need both'],
  ])('%j %j', async (change, settings, message) => {
    const { options } = open();
    await expectError({ ...options, ...change, dynamodb: { ...options.dynamodb, ...settings } }, message);
  });

  test('an endpoint that refuses, hangs or denies', async () => {
    const { table, options } = open();
    const refusing = { ...options, dynamodb: { ...table.settings, endpoint: await closedEndpoint() } };
    await expectError(refusing, /Cannot reach DynamoDB .* at http:\/\/127.0.0.1.*ECONNREFUSED/);
    await expect(tryAcquire(refusing)).rejects.toThrow('Cannot reach DynamoDB');
    table.inject(() => 'hang');
    await expectError(
      { ...options, dynamodb: { ...table.settings, requestTimeoutMs: 50 } },
      'did not answer within 50ms',
    );
    table.inject(() => 'deny');
    await expectError(options, 'AccessDeniedException');
  });

  test('missing credentials', async () => {
    const { table, options } = open();
    for (const name of Object.keys(process.env)) if (name.startsWith('AWS_')) vi.stubEnv(name, undefined);
    vi.stubEnv('AWS_EC2_METADATA_DISABLED', 'true');
    vi.stubEnv('AWS_SHARED_CREDENTIALS_FILE', save(''));
    vi.stubEnv('AWS_CONFIG_FILE', save(''));
    const dynamodb = { table: table.settings.table, endpoint: dynamo.endpoint };
    await expectError({ ...options, dynamodb }, /Found no AWS credentials .* Set AWS_ACCESS_KEY_ID/);
  });
});

describe("Hudi's settings", () => {
  const provider = (name) => `hoodie.write.lock.provider=org.apache.hudi.aws.transaction.lock.${name}\n`;
  const partitionKey = 'hoodie.write.lock.dynamodb.partition_key=shared\n';

  test('choose the table, the lease and the keys', async () => {
    const { table, options } = open();
    const hudiConfig = save(
      `${provider('DynamoDBBasedLockProvider')}hoodie.write.lock.dynamodb.table ${table.settings.table}\n` +
        `hoodie.write.lock.dynamodb.endpoint_url=${dynamo.endpoint}\nhoodie.write.lock.wait_time_ms=45000\n`,
    );
    await withLock({ ...options, dynamodb: credentials, hudiConfig }, async ({ keys }) => {
      expect(keys.slice(2)).toEqual([hashKey('s3://lake/trips/'), 'trips']);
      expect((await table.item('trips')).leaseDuration).toEqual({ S: '45000' });
    });
  });

  test.each([
    [provider('DynamoDBBasedLockProvider') + partitionKey, { key: 'shared' }],
    [provider('DynamoDBBasedImplicitPartitionKeyLockProvider') + partitionKey, {}],
    [partitionKey.replace('shared', 'données'), { key: 'données' }],
    [Buffer.from(partitionKey.replace('shared', 'données'), 'latin1'), { key: 'données' }],
  ])('give the key of their provider (%#)', async (text, keys) => {
    expect((await readHudiLockSettings(save(text))).keys).toEqual(keys);
  });

  const clean = ['table=t_1', 'region=eu-west-1', 'billing_mode=PROVISIONED', 'read_capacity=3', 'write_capacity=4']
    .map((line) => `hoodie.write.lock.dynamodb.${line}\n`)
    .join('');

  test.each([
    ['clean', clean],
    ['CRLF and a BOM', `\ufeff${clean.replaceAll('\n', '\r\n')}`],
    ['UTF-16', Buffer.from(`\ufeff${clean}`, 'utf16le')],
    ['trailing spaces', clean.replaceAll('\n', '  \n')],
    ['spark-defaults.conf', clean.replaceAll('hoodie', 'spark.hoodie').replaceAll('=', '\t')],
  ])('are read from a file saved with %s', async (_, content) => {
    const dynamodb = {
      table: 't_1',
      region: 'eu-west-1',
      billingMode: 'PROVISIONED',
      readCapacity: 3,
      writeCapacity: 4,
    };
    expect(await readHudiLockSettings(save(content))).toEqual({ dynamodb, keys: {} });
  });

  test.each([
    ['hoodie.table.name=trips', 'has no hoodie.write.lock.* setting'],
    ['hoodie.write.lock.provider=org.apache.hudi.ZookeeperBasedLockProvider', 'do not lock in DynamoDB'],
    ['hoodie.write.lock.wait_time_ms=60s', "must be a whole number, not '60s'"],
  ])('refuse %s', async (text, message) => {
    await expect(readHudiLockSettings(save(text))).rejects.toThrow(message);
  });
});
