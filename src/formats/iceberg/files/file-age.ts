// How old a data file's rows are, as far as its partition and its column statistics prove it.

import { unsupported } from '../../../model/errors.js';
import { DAY } from '../../../support/duration.js';
import { type Period, periodOf } from '../../../support/period.js';
import { currentSchema, type TableMetadata } from '../metadata.js';
import { fieldsById } from '../schema.js';
import type { AvroValue } from './avro-schema.js';
import { decodeBound } from './bounds.js';
import { columnValue, type TableFile } from './entries.js';
import { periodStart } from './partition-values.js';

/**
 * - `old`: every row is from before the cutoff.
 * - `recent`: none is.
 * - `mixed`: some may be.
 * - `null`: it has rows with no value, which are never old.
 * - `unknown`: nothing recorded about it says, or its value is not a date.
 */
export type Age = 'old' | 'recent' | 'mixed' | 'null' | 'unknown';

const isTime = (type: string): boolean => type === 'date' || type.startsWith('timestamp');

function periodOfValue(type: string, value: AvroValue): Period | undefined {
  if (!isTime(type)) return periodOf(String(value));
  if (typeof value !== 'number' && typeof value !== 'bigint') return undefined;
  if (type === 'date') return { start: Number(value) * DAY, end: (Number(value) + 1) * DAY };
  // Division rounds towards zero, so for a time before 1970 this errs towards keeping.
  const start = Number(BigInt(value) / (type.endsWith('_ns') ? 1_000_000n : 1000n));
  return { start, end: start + 1 };
}

function ageOf(period: Period | undefined, cutoff: number): Age {
  if (!period) return 'unknown';
  return period.end <= cutoff ? 'old' : period.start >= cutoff ? 'recent' : 'mixed';
}

/** Judges files by one column, by which the table is or once was partitioned. */
export class FileAges {
  readonly #id: number;
  readonly #type: string;
  readonly #cutoff: number;
  /** By spec: the fields that say when a partition's rows are from. */
  readonly #fields = new Map<number, { position: number; transform: string }[]>();

  /** `name` is the column's, or that of a partition field, such as `at_day`. */
  constructor(metadata: TableMetadata, name: string, cutoff: number) {
    const specs = metadata['partition-specs'];
    const columns = fieldsById(currentSchema(metadata));
    const names = [
      ...[...columns.values()].map(({ path, id }) => [path.join('.'), id] as const),
      ...specs.flatMap(({ fields }) => fields.map((field) => [field.name, field['source-id']] as const)),
    ];
    const found =
      names.find(([each]) => each === name) ?? names.find(([each]) => each.toLowerCase() === name.toLowerCase());
    const column = found && columns.get(found[1]);
    if (!column) throw unsupported(`The table has no column ${name}`);
    const { id, type } = column;
    if (typeof type !== 'string' || !(isTime(type) || ['string', 'int', 'long'].includes(type))) {
      throw unsupported(`The column ${name} holds no dates or times`);
    }
    for (const spec of specs) {
      const fields = spec.fields.flatMap(({ transform, 'source-id': source }, position) =>
        source === id && /^(identity|year|month|day|hour)$/.test(transform) ? { position, transform } : [],
      );
      if (fields.length > 0) this.#fields.set(spec['spec-id'], fields);
    }
    if (this.#fields.size === 0) {
      throw unsupported(`The table is not partitioned by the column ${name}, or by its year, month, day or hour`);
    }
    [this.#id, this.#type, this.#cutoff] = [id, type, cutoff];
  }

  /** What holds for every file of this file's partition. */
  ofPartition({ specId, partition }: TableFile): Age {
    const ages = (this.#fields.get(specId) ?? []).map(({ position, transform }): Age => {
      const value = partition[position] ?? null;
      if (value === null) return 'null';
      if (transform === 'identity') return ageOf(periodOfValue(this.#type, value), this.#cutoff);
      const [start, end] = [0, 1].map((next) => periodStart(transform, Number(value) + next));
      return ageOf(start === undefined || end === undefined ? undefined : { start, end }, this.#cutoff);
    });
    return (['null', 'recent', 'old', 'mixed'] as const).find((age) => ages.includes(age)) ?? 'unknown';
  }

  /** Statistics decide for a partition that spans the cutoff, and for files from before the table was so partitioned. */
  ofDataFile(file: TableFile): Age {
    const age = this.ofPartition(file);
    // The bounds of text may be cut short, and its order need not be that of the dates.
    if ((age !== 'mixed' && age !== 'unknown') || !isTime(this.#type)) return age;
    const nulls = age === 'mixed' ? 0 : columnValue(file.nullCounts, this.#id);
    if (nulls === file.records) return 'null';
    const [lower, upper] = [file.lowerBounds, file.upperBounds].map((bounds) =>
      this.#ofBound(columnValue(bounds, this.#id)),
    );
    if (lower === 'recent') return 'recent';
    if (upper === 'unknown') return age;
    if (upper !== 'old') return 'mixed';
    return nulls === undefined ? 'unknown' : nulls === 0 ? 'old' : 'null';
  }

  #ofBound(bytes: Buffer | undefined): Age {
    // A date that was widened to a timestamp leaves bounds of four bytes, which count days.
    const type = bytes?.length === 4 ? 'date' : this.#type;
    if (!bytes || bytes.length !== (type === 'date' ? 4 : 8)) return 'unknown';
    return ageOf(periodOfValue(type, decodeBound(type, bytes)), this.#cutoff);
  }
}
