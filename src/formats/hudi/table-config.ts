import { crc32 } from 'node:zlib';
import { hasType, invalid } from '../../model/errors.js';
import { joinLocation, normalizeLocation } from '../../model/location.js';
import { isTrue, nonBlank, type Properties } from '../../model/properties.js';
import type { Cancellable, Storage } from '../../storage/storage.js';
import { parseJavaProperties } from '../../support/java-properties.js';

/** What `.hoodie/hoodie.properties` says about a table. */
export interface HudiTable {
  readonly name: string;
  readonly database?: string;
  /** `COPY_ON_WRITE` or `MERGE_ON_READ`. */
  readonly type: string;
  readonly version?: number;
  readonly partitionFields: readonly string[];
  /** Folders are named `field=value`, not `value`. */
  readonly hiveStylePartitioning: boolean;
  readonly urlEncodePartitions: boolean;
  readonly properties: Properties;
}

const MAX_FILE_BYTES = 16 * 1024 * 1024;

export function parseHudiTable(bytes: Buffer, file: string): HudiTable {
  const properties = parseJavaProperties(bytes, file);
  const name = nonBlank(properties['hoodie.table.name']);
  if (name === undefined) throw invalid(`${file} has no hoodie.table.name`);
  const database = properties['hoodie.database.name'];
  const checksum = properties['hoodie.table.checksum'];
  if (checksum !== undefined && Number(checksum) !== crc32(`${database ?? ''}.${name}`)) {
    throw invalid(`${file} is cut short or was edited: hoodie.table.checksum does not match the name '${name}'`);
  }
  const version = properties['hoodie.table.version']?.trim() ?? '';
  return {
    name,
    database: nonBlank(database),
    type: properties['hoodie.table.type']?.trim().toUpperCase() || 'COPY_ON_WRITE',
    version: /^\d+$/.test(version) ? Number(version) : undefined,
    // A custom key generator stores `field:TYPE`.
    partitionFields: (properties['hoodie.table.partition.fields'] ?? '')
      .split(',')
      .map((field) => field.replace(/:.*/s, '').trim())
      .filter(Boolean),
    hiveStylePartitioning: isTrue(properties['hoodie.datasource.write.hive_style_partitioning']),
    urlEncodePartitions: isTrue(properties['hoodie.datasource.write.partitionpath.urlencode']),
    properties,
  };
}

/** The Hudi table at a location, or undefined if there is none. A damaged file with no sound backup is `invalid`. */
export async function readHudiTable(
  storage: Pick<Storage, 'stat' | 'read'>,
  location: string,
  options: Cancellable = {},
): Promise<HudiTable | undefined> {
  const main = joinLocation(normalizeLocation(location), '.hoodie', 'hoodie.properties');
  let damage: unknown;
  // Hudi copies the file to the backup, rewrites it, and removes the backup. That can happen between two of our reads.
  for (const file of [main, `${main}.backup`, main]) {
    try {
      const info = await storage.stat(file, options);
      if (!info) continue;
      if (info.size > MAX_FILE_BYTES) throw invalid(`${file} is too large for a properties file`);
      return parseHudiTable(await storage.read(file, options), file);
    } catch (error) {
      if (hasType(error, 'invalid')) damage ??= error;
      else if (!hasType(error, 'not-found')) throw error;
    }
  }
  if (damage) throw damage;
  return undefined;
}
