import { z } from 'zod';
import { allocatorsSchema } from '../ledger/providers/http-provider.js';
import { invalid } from '../model/errors.js';
import { icebergSettings } from './features/iceberg.js';
import { jobSettings } from './features/jobs.js';
import { lanceSettings } from './features/lance.js';
import { lockSettings } from './features/locks.js';
import { maintenanceSettings } from './features/maintenance.js';
import { isLoopback } from './loopback.js';
import { duration, section, size, text } from './settings.js';

const httpUrl = z.url({ protocol: /^https?$/ });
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
  storage: section({
    roots: z.array(text).optional(),
    s3: section({
      endpoint: httpUrl.optional(),
      region: text.optional(),
      accessKeyId: text.optional(),
      secretAccessKey: text.optional(),
      pathStyle: z.boolean().optional(),
      timeout: duration('1m'),
    }),
    sts: section({
      roleArn: text.optional(),
      endpoint: httpUrl.optional(),
      externalId: text.optional(),
      lifetime: duration('1h').refine((time) => time >= 900_000 && time <= 43_200_000, 'it must be from 15m to 12h'),
    }),
  }),
  auth: section({
    enabled: z.boolean().default(false),
    sessionLifetime: duration('1h'),
    oidc: section({
      issuer: trustedUrl.optional(),
      audience: text.optional(),
      jwksUrl: trustedUrl.optional(),
      userClaim: text.default('sub'),
      groupsClaim: text.default('groups'),
      admins: z.array(text).default([]),
    }),
  }),
  tls: section({ certFile: text.optional(), keyFile: text.optional() }),
  audit: section({ retention: duration('400d') }),
  limits: section({ bodySize: size('16MB'), requestRate: z.int().min(1).default(5000) }),
  tasks: section({ lease: duration('15s'), pollInterval: duration('1s'), maxBackoff: duration('1m') }),
  ...lockSettings,
  ...icebergSettings,
  ...lanceSettings,
  ...jobSettings,
  ...maintenanceSettings,
});

export type Config = z.output<typeof configSchema>;

/** Refuses settings that would leave the server less protected than they suggest. */
export function checkCombinations({ auth, tls, host }: Config): void {
  if (!auth.enabled && !isLoopback(host)) {
    throw invalid(`Without authentication the server listens only on loopback, not on ${host}. Set auth.enabled`);
  }
  if (!auth.oidc.issuer !== !auth.oidc.audience) throw invalid('auth.oidc needs both an issuer and an audience');
  if (auth.oidc.issuer && !auth.enabled) throw invalid('auth.oidc has no effect unless auth.enabled is true');
  if (!tls.certFile !== !tls.keyFile) throw invalid('tls needs both a certFile and a keyFile');
}
