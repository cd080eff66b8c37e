// A manifest holds partition values as bare numbers and bytes. The table's schema says what they mean.
import { DAY, HOUR } from '../../../support/duration.js';
import { currentSchema, type PartitionSpec, type StructField, type TableMetadata } from '../metadata.js';
import type { AvroValue } from './avro-schema.js';

/** A partition field with its source column. */
export interface PartitionColumn {
  readonly id: number;
  readonly name: string;
  readonly transform: string;
  /** The source's names from the top level down; undefined once it has been dropped. */
  readonly source: readonly string[] | undefined;
  readonly sourceType: string;
}

export interface PartitionValue {
  readonly column: PartitionColumn;
  readonly value: AvroValue;
}

function findColumn(fields: readonly StructField[], id: number): { path: string[]; type: string } | undefined {
  for (const { id: fieldId, name, type } of fields) {
    if (typeof type === 'string' && fieldId === id) return { path: [name], type };
    const inner = typeof type !== 'string' && type.type === 'struct' ? findColumn(type.fields, id) : undefined;
    if (inner) return { path: [name, ...inner.path], type: inner.type };
  }
  return undefined;
}

export function partitionColumns(metadata: TableMetadata, spec: PartitionSpec): PartitionColumn[] {
  // Newest first, since a column that was widened and then dropped has values of the wider type.
  const everyField = metadata.schemas.toReversed().flatMap((schema) => schema.fields);
  return spec.fields.map(({ 'field-id': id, 'source-id': sourceId, name, transform }) => {
    const current = findColumn(currentSchema(metadata).fields, sourceId);
    const sourceType = (current ?? findColumn(everyField, sourceId))?.type ?? 'unknown';
    return { id, name, transform, source: current?.path, sourceType };
  });
}

/** `2026-01-31 12:00:00.000` in UTC; undefined outside the years 1 to 9999. */
export function formatInstant(milliseconds: number): string | undefined {
  const year = new Date(milliseconds).getUTCFullYear();
  return year >= 1 && year <= 9999 ? new Date(milliseconds).toISOString().slice(0, -1).replace('T', ' ') : undefined;
}

/** When the `ordinal`th year, month, day or hour since 1970 begins; undefined for any other transform. */
export function periodStart(transform: string, ordinal: number): number | undefined {
  if (transform === 'year') return Date.UTC(1970, ordinal * 12);
  if (transform === 'month') return Date.UTC(1970, ordinal);
  if (transform === 'day') return ordinal * DAY;
  return transform === 'hour' ? ordinal * HOUR : undefined;
}

function formatTimestamp(value: bigint, digits: number): string | undefined {
  const unit = 10n ** BigInt(digits);
  const fraction = ((value % unit) + unit) % unit;
  const seconds = formatInstant(Number((value - fraction) / unit) * 1000)?.slice(0, 19);
  return seconds && `${seconds}.${String(fraction).padStart(digits, '0')}`.replace(/\.?0*$/, '');
}

function formatBytes(bytes: Buffer, type: string): string {
  const hex = bytes.toString('hex');
  const scale = /^decimal\(\s*\d+\s*,\s*(\d+)\s*\)$/.exec(type)?.[1];
  if (scale === undefined) return type === 'uuid' ? hex.replace(/^(.{8})(.{4})(.{4})(.{4})/, '$1-$2-$3-$4-') : hex;
  const unscaled = BigInt.asIntN(bytes.length * 8, BigInt(`0x0${hex}`));
  const digits = String(unscaled < 0n ? -unscaled : unscaled).padStart(Number(scale) + 1, '0');
  const point = digits.length - Number(scale);
  return `${unscaled < 0n ? '-' : ''}${digits.slice(0, point)}.${digits.slice(point)}`.replace(/\.$/, '');
}

/** The value as Spark shows it in a table's `files`: a day is a date, but a year, month or hour is a count. */
export function valueText({ column: { transform, sourceType }, value }: PartitionValue): string | null {
  if (value === null) return null;
  if (Buffer.isBuffer(value)) return formatBytes(value, sourceType);
  if (typeof value !== 'number' && typeof value !== 'bigint') return String(value);
  const identity = transform === 'identity';
  let text: string | undefined;
  if (transform === 'day' || (identity && sourceType === 'date'))
    text = formatInstant(Number(value) * DAY)?.slice(0, 10);
  else if (identity && sourceType.startsWith('timestamp')) {
    text = formatTimestamp(BigInt(value), sourceType.endsWith('_ns') ? 9 : 6);
  }
  return text ?? String(value);
}

const periodLengths: Readonly<Record<string, number>> = { year: 4, month: 7, day: 10, hour: 13 };

/** For people, such as `region=eu/ts_month=2026-01`. Empty in an unpartitioned table. */
export function partitionLabel(values: readonly PartitionValue[]): string {
  const labels = values.map((each) => {
    const { name, transform } = each.column;
    const start = typeof each.value === 'number' ? periodStart(transform, each.value) : undefined;
    const period = start === undefined ? undefined : formatInstant(start)?.slice(0, periodLengths[transform]);
    return `${name}=${period?.replace(' ', '-') ?? valueText(each)}`;
  });
  return labels.join('/');
}
