import { z } from 'zod';
import { invalid, LakewardenError } from '../../model/errors.js';
import type { Properties } from '../../model/properties.js';
import { firstRepeat } from '../../support/first-repeat.js';
import { parseJson } from '../../support/json.js';
import { optional, orElse, propertiesSchema, validate } from '../../support/validate.js';
import { checkUnique } from './check.js';
import { STORED_FILE_LIMITS } from './limits.js';
import type { Schema } from './metadata.js';
import { checkSchema } from './schema.js';
import { schemaShape } from './shapes.js';
import { int, timestamp, uuid } from './values.js';

/** Kinds other than `sql` are kept as they are. */
const representationShape = z
  .looseObject({ type: z.string(), sql: z.string().optional(), dialect: z.string().optional() })
  .refine(({ type, sql, dialect }) => type !== 'sql' || (sql !== undefined && dialect !== undefined), {
    error: 'a SQL representation needs sql and dialect',
  });

export const viewVersionShape = z.object({
  'version-id': int,
  'timestamp-ms': timestamp,
  'schema-id': int,
  summary: orElse(propertiesSchema, {}),
  'default-catalog': optional(z.string()),
  'default-namespace': z.array(z.string()),
  representations: z.array(representationShape),
});

export type ViewVersion = Readonly<z.output<typeof viewVersionShape>>;

export interface ViewMetadata {
  readonly 'view-uuid': string;
  readonly 'format-version': 1;
  readonly location: string;
  readonly properties: Properties;
  readonly schemas: readonly Schema[];
  readonly 'current-version-id': number;
  readonly versions: readonly ViewVersion[];
  readonly 'version-log': readonly { readonly 'timestamp-ms': number; readonly 'version-id': number }[];
}

const viewFileShape: z.ZodType<ViewMetadata> = z.object({
  'view-uuid': uuid,
  'format-version': z.literal(1),
  location: z.string().min(1),
  properties: propertiesSchema.nullish().transform((properties) => properties ?? {}),
  schemas: z.array(schemaShape),
  'current-version-id': int,
  versions: z.array(viewVersionShape),
  'version-log': z.array(z.object({ 'timestamp-ms': timestamp, 'version-id': int })),
});

export function parseViewMetadata(text: string, what = 'view metadata', limits = STORED_FILE_LIMITS): ViewMetadata {
  return validate(viewFileShape, parseJson(text, `The ${what}`, limits), what);
}

export function currentVersion(view: ViewMetadata): ViewVersion {
  const version = view.versions.find((each) => each['version-id'] === view['current-version-id']);
  if (!version) throw invalid(`Cannot find current version ${view['current-version-id']} in the view's versions`);
  return version;
}

export function schemaOfVersion(view: ViewMetadata, version: ViewVersion): Schema {
  const schema = view.schemas.find((each) => each['schema-id'] === version['schema-id']);
  if (!schema) throw invalid(`Cannot add version with unknown schema: ${version['schema-id']}`);
  return schema;
}

export function dialectsOf(version: ViewVersion): string[] {
  return version.representations.flatMap(({ type, dialect }) =>
    type === 'sql' && dialect ? [dialect.toLowerCase()] : [],
  );
}

export function checkVersion(view: ViewMetadata, version: ViewVersion): void {
  // A view has no table format version, so it may use every type.
  checkSchema(schemaOfVersion(view, version), 3);
  const dialect = firstRepeat(dialectsOf(version));
  if (!dialect) return;
  const message = `Invalid view version: Cannot add multiple queries for dialect ${dialect}`;
  throw new LakewardenError('invalid', message, { subject: { kind: 'dialect', name: dialect } });
}

/** Refuses metadata from elsewhere whose parts disagree. */
export function checkView(view: ViewMetadata): void {
  checkUnique(
    'version',
    view.versions.map((version) => version['version-id']),
  );
  checkVersion(view, currentVersion(view));
}
