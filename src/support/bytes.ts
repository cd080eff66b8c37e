import { invalid } from '../model/errors.js';

const UNITS = ['B', 'KiB', 'MiB', 'GiB', 'TiB', 'PiB'];

/** Such as `1.5 KiB` and `200 MiB`. */
export function formatBytes(bytes: number): string {
  const power = UNITS.findLastIndex((_, i) => i === 0 || bytes >= 1024 ** i);
  const scaled = bytes / 1024 ** power;
  return `${Number(scaled.toFixed(scaled < 100 ? 1 : 0))} ${UNITS[power]}`;
}

/** A size such as `256MB`, or a number of bytes. The units are powers of 1024. 0 for any other text. */
export function bytesIn(text: string): number {
  const [, count, unit = ''] = /^(\d+(?:\.\d+)?) ?(?:([kmgtp])i?)?b?$/i.exec(text.trim()) ?? [];
  const bytes = Math.floor(Number(count ?? 0) * 1024 ** ['', 'k', 'm', 'g', 't', 'p'].indexOf(unit.toLowerCase()));
  return Number.isSafeInteger(bytes) ? bytes : 0;
}

/** Why `parseSize` would refuse a text. Whoever writes a bare `256` for the size of a file does not mean bytes. */
export function whyNoSize(text: string): string | undefined {
  if (bytesIn(text) === 0) return `must be a size above 0, such as 256MB, not '${text}'`;
  const count = text.trim();
  return /^[\d.]+$/.test(count) ? `needs a unit: write ${count}MB, or ${count}B for bytes, not '${text}'` : undefined;
}

/** A size with its unit. `what` names it in the error. */
export function parseSize(text: string, what: string): number {
  const problem = whyNoSize(text);
  if (problem) throw invalid(`${what} ${problem}`);
  return bytesIn(text);
}
