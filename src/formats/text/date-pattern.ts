import { invalid } from '../../model/errors.js';

/** A pattern in the notation of Java and Spark, such as `d.M.yyyy` or `M/d/yyyy h:mm a`. */
export interface DatePattern {
  readonly text: string;
  /** The same in the notation of C's `strptime`. */
  readonly strptime: string;
  /** A value as `2026-01-31 10:00:00`, or undefined if it does not fit the pattern or the calendar. */
  read(value: string): string | undefined;
}

const MONTHS = 'january february march april may june july august september october november december'.split(' ');
const oneOrTwo = (name: string): string => `(?<${name}>\\d\\d?)`;

const FIELDS: readonly { letters: RegExp; source: string; strptime: string }[] = [
  { letters: /^yyyy$/, source: '(?<year>\\d{4})', strptime: '%Y' },
  { letters: /^MMMM$/, source: `(?<month>${MONTHS.join('|')})`, strptime: '%B' },
  { letters: /^MMM$/, source: `(?<month>${MONTHS.map((name) => name.slice(0, 3)).join('|')})`, strptime: '%b' },
  { letters: /^MM?$/, source: oneOrTwo('month'), strptime: '%m' },
  { letters: /^dd?$/, source: oneOrTwo('day'), strptime: '%d' },
  { letters: /^HH?$/, source: oneOrTwo('hour'), strptime: '%H' },
  { letters: /^hh?$/, source: '(?<hour>0?[1-9]|1[0-2])', strptime: '%I' },
  { letters: /^mm$/, source: '(?<minute>[0-5]\\d)', strptime: '%M' },
  { letters: /^ss$/, source: '(?<second>[0-5]\\d)', strptime: '%S' },
  { letters: /^S{1,6}$/, source: '\\d{1,6}', strptime: '%f' },
  { letters: /^a$/, source: '(?<half>am|pm)', strptime: '%p' },
];

function momentOf(parts: Readonly<Record<string, string | undefined>>): string | undefined {
  const { year = '', month = '', day, hour = 0, minute = 0, second = 0, half } = parts;
  const index = /\d/.test(month) ? Number(month) - 1 : MONTHS.findIndex((name) => name.startsWith(month));
  const hours = half ? (Number(hour) % 12) + (half === 'pm' ? 12 : 0) : Number(hour);
  const moment = new Date(Date.UTC(Number(year), index, Number(day), hours, Number(minute), Number(second)));
  // `Date` turns the 31st of April into the 1st of May.
  const exists = moment.getUTCMonth() === index && moment.getUTCDate() === Number(day);
  return exists ? moment.toISOString().slice(0, 19).replace('T', ' ') : undefined;
}

export function parseDatePattern(text: string, property: string): DatePattern {
  const refusal = invalid(
    `${property} must be a pattern such as d.M.yyyy or M/d/yyyy H:mm, with a year, a month and a day, not '${text}'. ` +
      'It may use yyyy, M, MMM, MMMM, d, H, h, mm, ss, S and a',
  );
  const parts = (text.match(/'[^']+'|([a-zA-Z])\1*|./gs) ?? []).map((token) => {
    const field = FIELDS.find(({ letters }) => letters.test(token));
    if (field) return field;
    if (/^([a-zA-Z]|'$)/.test(token)) throw refusal;
    const words = token.replaceAll("'", '');
    return { source: words.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&'), strptime: words.replaceAll('%', '%%') };
  });
  const source = parts.map((part) => part.source).join('');
  const names: readonly string[] = source.match(/(?<=\(\?<)\w+/g) ?? [];
  const complete = ['year', 'month', 'day'].every((name) => names.includes(name));
  if (!complete || new Set(names).size < names.length) throw refusal;
  const pattern = new RegExp(`^${source}$`, 'i');
  return {
    text,
    strptime: parts.map((part) => part.strptime).join(''),
    read(value) {
      const groups = pattern.exec(value.toLowerCase())?.groups;
      return groups && momentOf(groups);
    },
  };
}
