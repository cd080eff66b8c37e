// What a policy can say. Compaction and custom policies are Gravitino's.
import { z } from 'zod';
import { invalid, messageOf } from '../model/errors.js';
import { whyNoSize } from '../support/bytes.js';
import { parseDuration, refuseMinutes } from '../support/duration.js';
import { parseJson } from '../support/json.js';
import { checkTimeZone } from '../support/time-zone.js';
import { propertiesSchema, validate } from '../support/validate.js';
import { parseWindow } from './policy-window.js';

export const COMPACTION = 'system_iceberg_compaction';
export const EXPIRY = 'system_iceberg_snapshot_expiration';
export const PARTITION_SYNC = 'system_partition_sync';
export const ORPHANS = 'system_iceberg_orphan_file_removal';
export const RETENTION = 'system_data_retention';

export const ORPHAN_AGE = '3d';
/** In milliseconds. A younger file may belong to a commit that is under way. */
export const LEAST_ORPHAN_AGE = 3_600_000;

/** The types that the scheduler acts on, and the short name of each. */
export const POLICY_KINDS = {
  [COMPACTION]: 'compaction',
  [EXPIRY]: 'expiry',
  [PARTITION_SYNC]: 'partition-sync',
  [ORPHANS]: 'orphans',
  [RETENTION]: 'retention',
} as const;
export type PolicyKind = (typeof POLICY_KINDS)[keyof typeof POLICY_KINDS];

/** Also as text, which is how `/warden/v1` and the command line carry a 64-bit number. */
const wholeNumber = z.preprocess(
  (value) => (typeof value === 'string' && /^(0|[1-9]\d*)$/.test(value) ? parseJson(value) : value),
  z.custom<number | bigint>(
    (value) => (typeof value === 'bigint' ? value < 2n ** 63n : Number.isSafeInteger(value)) && Number(value) >= 0,
    'expected a whole number, 0 or more',
  ),
);
const positiveNumber = wholeNumber.refine((count) => count > 0, 'must be at least 1');

const textBy = (expected: string, parse: (text: string, what: string) => unknown) =>
  z.string(expected).check((context) => {
    try {
      parse(context.value, 'it');
    } catch (error) {
      context.issues.push({ code: 'custom', message: messageOf(error), input: context.value });
    }
  });
const durationBy = (parse: (text: string, what: string) => unknown) =>
  textBy('expected a duration with a unit, such as 1h or 7d', parse);
const duration = durationBy(parseDuration);

/** When a policy of any type may start its jobs. */
const timing = {
  window: textBy('expected times such as 22:00-06:00', parseWindow).optional(),
  timezone: textBy('expected a time zone such as Europe/Berlin', checkTimeZone).optional(),
};

const WHOLE_NUMBER_OPTION = /-bytes$|^(min-input-files|delete-file-threshold)$/;

const rewriteOptionsSchema = z
  .record(z.string(), z.union([z.string(), z.number(), z.boolean()]).transform(String))
  .check(({ value, issues }) => {
    for (const [key, text] of Object.entries(value)) {
      const refuse = (message: string): number => issues.push({ code: 'custom', message, path: [key], input: text });
      if (!/^[\w.-]+$/.test(key)) refuse('an option name has only letters, digits, dots, hyphens and underscores');
      else if (key.startsWith('job.options.')) refuse('leave out the prefix job.options.');
      else if (text.trim() === '') refuse('the value must not be blank');
      else if (WHOLE_NUMBER_OPTION.test(key) && !/^\d+$/.test(text)) refuse(`expected a whole number, not '${text}'`);
    }
  });

export const engineField = z.enum(['auto', 'server', 'spark']);
export type Engine = z.output<typeof engineField>;

const compactionSchema = z
  .strictObject({
    targetSize: z
      .union([z.string(), z.number()])
      .transform(String)
      .refine((text) => !whyNoSize(text), { error: ({ input }) => `it ${whyNoSize(String(input))}` })
      .optional(),
    engine: engineField.optional(),
    /** (15% of 128 MiB) squared. */
    minDataFileMse: wholeNumber.default(405_323_966_463_344),
    minDeleteFileNumber: wholeNumber.default(1),
    dataFileMseWeight: wholeNumber.default(1),
    deleteFileNumberWeight: wholeNumber.default(100),
    maxPartitionNum: positiveNumber.default(50),
    rewriteOptions: rewriteOptionsSchema.default({}),
    ...timing,
  })
  .refine(
    ({ targetSize, rewriteOptions }) => !(targetSize && 'target-file-size-bytes' in rewriteOptions),
    'give targetSize or the option target-file-size-bytes, not both',
  );

const expirySchema = z.strictObject({
  olderThan: duration.optional(),
  retainLast: positiveNumber.optional(),
  interval: duration.default('1h'),
  ...timing,
});

const partitionSyncSchema = z.strictObject({
  mode: z
    .string()
    .toUpperCase()
    .pipe(z.enum(['ADD', 'DROP', 'SYNC']))
    .default('ADD'),
  interval: duration.default('1h'),
  ...timing,
});

/** Also as text, which is how the command line gives it. */
const flag = z.union([z.boolean(), z.stringbool({ truthy: ['true'], falsy: ['false'] })], 'expected true or false');

const orphansSchema = z.strictObject({
  olderThan: duration
    .pipe(
      z
        .string()
        .refine(
          (text) => parseDuration(text, 'it') >= LEAST_ORPHAN_AGE,
          'must be at least 1h, since a younger file may belong to a commit that is under way',
        ),
    )
    .default(ORPHAN_AGE),
  includeAdopted: flag.default(false),
  interval: duration.default('1d'),
  ...timing,
});

const retentionSchema = z.strictObject({
  column: z.string('expected the name of a date or time partition column').min(1),
  keep: durationBy((text, what) => parseDuration(refuseMinutes(text, what), what)),
  includeAdopted: flag.default(false),
  interval: duration.default('1h'),
  ...timing,
});

const customSchema = z.strictObject({
  customRules: z.record(z.string(), z.unknown()).optional(),
  properties: propertiesSchema.optional(),
  supportedObjectTypes: z.array(z.string().toLowerCase()).min(1),
});

export type CompactionContent = z.output<typeof compactionSchema>;
export type ExpiryContent = z.output<typeof expirySchema>;
export type PartitionSyncContent = z.output<typeof partitionSyncSchema>;

const CONTENT_SCHEMAS = {
  [COMPACTION]: compactionSchema,
  [EXPIRY]: expirySchema,
  [PARTITION_SYNC]: partitionSyncSchema,
  [ORPHANS]: orphansSchema,
  [RETENTION]: retentionSchema,
  custom: customSchema,
};
type PolicyType = keyof typeof CONTENT_SCHEMAS;

export type PolicyRules = {
  [Type in PolicyType]: { readonly policyType: Type; readonly content: z.output<(typeof CONTENT_SCHEMAS)[Type]> };
}[PolicyType];

export type ContentOf<Type> = Extract<PolicyRules, { readonly policyType: Type }>['content'];

/** Takes a type by its full or its short name, in any letter case. */
export function parsePolicyType(text: string): PolicyRules['policyType'] {
  const name = text.trim().toLowerCase();
  if (name === 'custom') return name;
  for (const type of Object.keys(POLICY_KINDS) as (keyof typeof POLICY_KINDS)[]) {
    if (name === type || name === POLICY_KINDS[type]) return type;
  }
  const known = Object.entries(POLICY_KINDS).map(([type, kind]) => `${kind} (${type})`);
  throw invalid(`Unknown policy type '${text}'. Use ${known.join(', ')} or custom`);
}

/** Checks a policy's content, and fills in the defaults. A null field counts as absent. */
export function parsePolicyRules(type: string, content: Readonly<Record<string, unknown>>): PolicyRules {
  const policyType = parsePolicyType(type);
  const given = Object.fromEntries(Object.entries(content).filter(([, value]) => value !== null));
  const schema: z.ZodType<PolicyRules['content']> = CONTENT_SCHEMAS[policyType];
  return { policyType, content: validate(schema, given, 'policy content') } as PolicyRules;
}
