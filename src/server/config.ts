import { availableParallelism } from 'node:os';
import { z } from 'zod';
import { checkUserName } from '../access/principals.js';
import { webhooksSchema } from '../events/delivery/webhook-settings.js';
import { MAX_TIMEOUT_MS } from '../jobs/settings.js';
import { isAllowEntry } from '../jobs/staging/address-guard.js';
import { allocatorsSchema } from '../ledger/providers/http-provider.js';
import { invalid } from '../model/errors.js';
import { DEFAULT_CATALOG, DEFAULT_METALAKE } from '../model/names.js';
import { isLoopback } from './loopback.js';
import { duration, httpUrl, section, size, text } from './settings.js';
import { storageSchema } from './storage-config.js';

const absolutePath = z.string().startsWith('/', 'expected an absolute path');
const trustedUrl = httpUrl.refine(
  (url) => !URL.canParse(url) || url.startsWith('https:') || isLoopback(new URL(url).hostname),
  'it must be an https URL',
);

/** Every setting. docs/configuration.md describes them. */
export const configSchema = z.strictObject({
  host: text.default('127.0.0.1'),
  port: z.int().min(0).max(65_535).default(8090),
  dataDir: text.default('~/.lakewarden'),
  database: z
    .string()
    .regex(/^postgres(ql)?:\/\//i, 'expected a URL such as postgres://user:password@host/name')
    .optional(),
  databaseTimeout: duration('1m'),
  logLevel: z.enum(['debug', 'info', 'warn', 'error', 'silent']).default('info'),
  plugins: z.array(text).default([]),
  providerTimeout: duration('30s'),
  allocators: allocatorsSchema.default({}),
  storage: storageSchema,
  auth: section({
    enabled: z.boolean().default(false),
    sessionLifetime: duration('1h'),
    oidc: section({
      issuer: trustedUrl.optional(),
      audience: text.optional(),
      audienceClaim: text.default('aud'),
      jwksUrl: trustedUrl.optional(),
      userClaim: text.default('sub'),
      groupsClaim: text.default('groups'),
      admins: z.array(text).default([]),
    }),
  }),
  tls: section({ certFile: text.optional(), keyFile: text.optional() }),
  ledger: section({ retention: duration('90d') }),
  usage: section({ interval: duration('6h'), rate: z.int().min(0).default(50), retention: duration('400d') }),
  audit: section({ retention: duration('400d') }),
  webhooks: webhooksSchema(duration('15s')).default({}),
  limits: section({ bodySize: size('16MB'), requestRate: z.int().min(1).default(5000) }),
  tasks: section({ lease: duration('15s'), pollInterval: duration('1s'), maxBackoff: duration('1m') }),
  locks: section({
    lease: duration('30s'),
    dynamodb: section({
      hudiConfig: text.optional(),
      table: text.optional(),
      region: text.optional(),
      endpoint: text.optional(),
      accessKeyId: text.optional(),
      secretAccessKey: text.optional(),
      billingMode: text.optional(),
      readCapacity: z.int().optional(),
      writeCapacity: z.int().optional(),
      requestTimeout: duration('3s'),
      allowedTables: z.array(text).default([]),
      allowedRegions: z.array(text).default([]),
      allowedEndpoints: z.array(text).default([]),
    }),
  }),
  iceberg: section({ stagedCreateLifetime: duration('7d'), idempotencyKeyLifetime: duration('30m') }),
  hive: section({
    port: z.int().min(0).max(65_535).optional(),
    host: text.optional(),
    catalog: text.default(DEFAULT_CATALOG),
    user: text.optional(),
    requireTls: z.boolean().default(false),
    timeout: duration('30s'),
    lockTimeout: duration('5m'),
  }),
  lance: section({ metalake: text.default(DEFAULT_METALAKE) }),
  jobs: section({
    maxRunning: z
      .int()
      .min(1)
      .default(Math.min(Math.max(availableParallelism() >> 1, 2), 10)),
    maxQueued: z.int().min(1).default(10_000),
    timeout: duration('24h').refine((limit) => limit <= MAX_TIMEOUT_MS, 'it must be at most 24d'),
    killGrace: duration('10s'),
    retention: duration('7d'),
    maxLogSize: size('10MB'),
    maxFileSize: size('1GB'),
    fetchTimeout: duration('5m'),
    allowedHosts: z
      .array(text.refine(isAllowEntry, 'expected a host name, an address or a range such as 10.0.0.0/8'))
      .default([]),
    passEnvironment: z.array(text).default([]),
    stagingDir: absolutePath.optional(),
    sparkHome: absolutePath.optional(),
    executor: text.optional(),
  }),
  compaction: section({
    memory: size('768MB').refine((bytes) => bytes >= 64 * 1024 * 1024, 'it must be at least 64MB'),
    threads: z.int().min(1).default(Math.min(availableParallelism(), 4)),
    scratchDir: absolutePath.optional(),
    scratchSize: size('10GB'),
    maxSize: size('20GB'),
  }),
  maintenance: section({
    interval: duration('5m'),
    maxCompactions: z.int().min(0).default(2),
    icebergJars: z.array(z.string().regex(/^(\/|[a-z][a-z\d]*:)/i, 'expected an absolute path or a URI')).default([]),
    catalogUri: httpUrl.optional(),
    sparkConfigs: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String)).default({}),
  }),
});

export type Config = z.output<typeof configSchema>;

/** Refuses settings that would leave the server less protected than they suggest. */
export function checkCombinations({ auth, tls, host, hive }: Config): void {
  const open = [host, hive.host ?? host].find((address) => !isLoopback(address));
  if (!auth.enabled && open) {
    throw invalid(`Without authentication the server listens only on loopback, not on ${open}. Set auth.enabled`);
  }
  if (hive.requireTls && !tls.certFile) throw invalid('hive.requireTls needs tls.certFile and tls.keyFile');
  if (hive.user !== undefined) checkUserName(hive.user);
  if (!auth.oidc.issuer !== !auth.oidc.audience) throw invalid('auth.oidc needs both an issuer and an audience');
  if (auth.oidc.issuer && !auth.enabled) throw invalid('auth.oidc has no effect unless auth.enabled is true');
  if (!tls.certFile !== !tls.keyFile) throw invalid('tls needs both a certFile and a keyFile');
}
