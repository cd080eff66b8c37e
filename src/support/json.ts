import { stringify } from 'lossless-json';
import { invalid, messageOf } from '../model/errors.js';

const MAX_JSON_DEPTH = 256;
/** Reading a bigint takes more than linear time, so one very long number could stall the server. */
const MAX_NUMBER_LENGTH = 1000;
/** An integer with no more characters than this fits a double. */
const SAFE_LENGTH = 15;

export interface JsonLimits {
  readonly values: number;
  /** The items of one list, or the keys of one object. */
  readonly width: number;
}

/** For JSON that someone else wrote. A tiny value takes many times its length in memory. */
export const JSON_LIMITS: JsonLimits = { values: 1_000_000, width: 100_000 };
const UNLIMITED: JsonLimits = { values: Number.POSITIVE_INFINITY, width: Number.POSITIVE_INFINITY };

type Span = readonly [start: number, end: number];

function isInNumber(code: number): boolean {
  return (code >= 0x30 && code <= 0x39) || code === 0x2d || code === 0x2b || code === 0x2e || (code | 0x20) === 0x65;
}

/** One pass that applies the limits before any memory is spent, and finds the integers that do not fit a double. */
function scan(text: string, what: string, limits: JsonLimits): { values: number; spans: Span[] } {
  const spans: Span[] = [];
  const outerWidths: number[] = [];
  let width = 0;
  let values = 0;
  for (let i = 0; i < text.length && values <= limits.values; i++) {
    const code = text.charCodeAt(i);
    if (code === 0x22) {
      for (i++; i < text.length && text.charCodeAt(i) !== 0x22; i++) if (text.charCodeAt(i) === 0x5c) i++;
    } else if (code === 0x2c) {
      values++;
      if (++width > limits.width) throw invalid(`${what} has a list or an object of more than ${limits.width} items`);
    } else if (code === 0x5d || code === 0x7d) width = outerWidths.pop() ?? 0;
    else if (code === 0x5b || code === 0x7b) {
      values++;
      if (outerWidths.push(width) > MAX_JSON_DEPTH) {
        throw invalid(`${what} is nested more than ${MAX_JSON_DEPTH} levels deep`);
      }
      width = 1;
    } else if (code === 0x2d || (code >= 0x30 && code <= 0x39)) {
      const start = i;
      while (isInNumber(text.charCodeAt(i + 1))) i++;
      if (i - start >= MAX_NUMBER_LENGTH)
        throw invalid(`${what} has a number of more than ${MAX_NUMBER_LENGTH} digits`);
      const long = i - start < SAFE_LENGTH ? '' : text.slice(start, i + 1);
      if (long && /^-?[1-9]\d*$/.test(long) && !Number.isSafeInteger(Number(long))) spans.push([start, i + 1]);
    }
  }
  if (values > limits.values) throw invalid(`${what} has more than ${limits.values} values`);
  return { values, spans };
}

/** The values that count towards `JSON_LIMITS`. It throws if the text is past one of those limits. */
export function countJsonValues(text: string, what: string): number {
  return scan(text, what, JSON_LIMITS).values;
}

/**
 * Puts exact integers in place of the rounded ones. `exact` is the same JSON with those integers in quotes, so they are
 * wherever it has text and `rounded` has a number.
 */
function restore(rounded: unknown, exact: unknown): unknown {
  if (typeof rounded === 'number') return typeof exact === 'string' ? BigInt(exact) : rounded;
  if (typeof rounded !== 'object' || rounded === null) return rounded;
  const [into, from] = [rounded, exact] as [Record<string, unknown>, Record<string, unknown>];
  for (const key of Array.isArray(rounded) ? rounded.keys() : Object.keys(rounded)) {
    if (into[key] !== from[key]) into[key] = restore(into[key], from[key]);
  }
  return rounded;
}

function quote(text: string, spans: readonly Span[]): string {
  const cuts = [0, ...spans.flat()];
  return cuts.map((start, i) => text.slice(start, cuts[i + 1])).join('"');
}

/** Parses JSON with exact integers: one beyond ±2^53 is a bigint, and any other is a number. */
export function parseJson(text: string, what = 'The JSON', limits = UNLIMITED): unknown {
  const body = text.charCodeAt(0) === 0xfeff ? text.slice(1) : text;
  const { spans } = scan(body, what, limits);
  try {
    const value: unknown = JSON.parse(body);
    return spans.length === 0 ? value : restore(value, JSON.parse(quote(body, spans)));
  } catch (error) {
    throw invalid(`${what} is malformed: ${messageOf(error)}`);
  }
}

/** Writes a bigint as a bare number. */
export function stringifyJson(value: unknown): string {
  try {
    return JSON.stringify(value);
  } catch {
    return stringify(value) ?? 'null';
  }
}
