import { invalid } from '../model/errors.js';
import type { Properties } from '../model/properties.js';
import { decodeText } from './text.js';

const escapes: Properties = { t: '\t', n: '\n', r: '\r', f: '\f' };

/** Java reads ISO-8859-1. A byte order mark says that an editor saved the file as something else. */
function decode(bytes: Buffer, preferUtf8: boolean): string {
  const latin1 = bytes.toString('latin1');
  if (!preferUtf8 && !/^(\xef\xbb\xbf|\xff\xfe|\xfe\xff)/.test(latin1)) return latin1;
  try {
    return decodeText(bytes);
  } catch {
    return latin1.replace(/^\xef\xbb\xbf/, '');
  }
}

function isContinued(line: string): boolean {
  let count = 0;
  while (line[line.length - 1 - count] === '\\') count++;
  return count % 2 === 1;
}

/** The entries of the file, each on one line, without comments. */
function* logicalLines(text: string): Generator<string> {
  let entry = '';
  for (const physical of text.split(/\r\n|\r|\n/)) {
    const line = physical.replace(/^[ \t\f]+/, '');
    if (entry === '' && /^([#!]|$)/.test(line)) continue;
    if (isContinued(line)) {
      entry += line.slice(0, -1);
      continue;
    }
    yield entry + line;
    entry = '';
  }
  if (entry !== '') yield entry;
}

function keyLength(line: string): number {
  let end = 0;
  while (end < line.length && !'=: \t\f'.includes(line.charAt(end))) end += line[end] === '\\' ? 2 : 1;
  return end;
}

function unescapeText(text: string, what: string): string {
  return text.replace(/\\(u.{0,4}|.)/gs, (whole, code: string) => {
    if (!code.startsWith('u')) return escapes[code] ?? code;
    if (!/^u[0-9a-fA-F]{4}$/.test(code)) throw invalid(`${what} has the malformed escape ${whole}`);
    return String.fromCharCode(Number.parseInt(code.slice(1), 16));
  });
}

/** Reads a file as `java.util.Properties` does. `what` names the file in the error. */
export function parseJavaProperties(bytes: Buffer, what: string, { preferUtf8 = false } = {}): Properties {
  return Object.fromEntries(
    [...logicalLines(decode(bytes, preferUtf8))].map((line) => {
      const end = keyLength(line);
      const value = line.slice(end).replace(/^[ \t\f]*[=:]?[ \t\f]*/, '');
      return [unescapeText(line.slice(0, end), what), unescapeText(value, what)];
    }),
  );
}
