import { invalid, type LakewardenError } from '../model/errors.js';

interface Placeholder {
  readonly name: string;
  readonly default?: string;
  /** Where it starts in its text, from 0. */
  readonly offset: number;
}

/** Plain text, with its escapes undone, or a placeholder. */
export type Part = string | Placeholder;

const OPENING = /\{\{([\w.-]+)(\}\}|:-)/y;

/** `field` and the place in its text, as people count. */
export function describePosition(field: string, text: string, offset: number): string {
  if (!text.includes('\n')) return `${field} at position ${offset + 1}`;
  const lines = text.slice(0, offset).split('\n');
  return `${field} at line ${lines.length}, position ${(lines.at(-1)?.length ?? 0) + 1}`;
}

/** Where the default that starts at `start` ends. Braces are counted without regard to quotes. */
function endOfDefault(text: string, start: number, malformed: (why: string) => LakewardenError): number {
  let depth = 0;
  let hasBraces = false;
  for (let i = start; i < text.length; i++) {
    if (text[i] === '{') {
      depth++;
      hasBraces = true;
    } else if (text[i] === '}' && depth-- === 0) {
      if (text[i + 1] !== '}') throw malformed('is not closed with }}, or the braces of its default are unbalanced');
      if (hasBraces && text[i + 2] === '}') {
        throw malformed('is ambiguous: its default holds braces, and a further } follows. Put a space before that }');
      }
      return i;
    }
  }
  throw malformed('is not closed with }}');
}

/**
 * Splits text into plain parts and the placeholders `{{name}}` and `{{name:-default}}`, in linear time. `\{{` is a
 * plain `{{`, and so is any `{{` that starts neither form. `field` names the text in an error.
 */
export function parsePlaceholders(text: string, field: string): Part[] {
  const parts: Part[] = [];
  let plain = '';
  let copied = 0;
  let at = text.indexOf('{{');
  while (at >= 0) {
    if (text[at - 1] === '\\') {
      plain += text.slice(copied, at - 1);
      copied = at;
      at = text.indexOf('{{', at + 2);
      continue;
    }
    OPENING.lastIndex = at;
    const [opening, name, closer] = OPENING.exec(text) ?? [];
    if (opening === undefined || name === undefined) {
      at = text.indexOf('{{', at + 1);
      continue;
    }
    const offset = at;
    plain += text.slice(copied, offset);
    if (plain) parts.push(plain);
    plain = '';
    copied = offset + opening.length;
    if (closer === '}}') parts.push({ name, offset });
    else {
      const end = endOfDefault(text, copied, (why) =>
        invalid(`The placeholder '${name}' in ${describePosition(field, text, offset)} ${why}`),
      );
      parts.push({ name, default: text.slice(copied, end), offset });
      copied = end + 2;
    }
    at = text.indexOf('{{', copied);
  }
  plain += text.slice(copied);
  if (plain) parts.push(plain);
  return parts;
}

/** Values go in as they are, and are never scanned for placeholders. */
export function fillPlaceholders(parts: readonly Part[], valueFor: (name: string) => string): string {
  return parts.map((part) => (typeof part === 'string' ? part : valueFor(part.name))).join('');
}

/** Template text that stands for exactly `text`. */
export function escapePlaceholders(text: string): string {
  // Pairs are taken from the right, so that no single brace is left over to open a placeholder with an escaped one.
  return text.replace(/\{{2,}/g, (run) => '{'.repeat(run.length % 2) + '\\{{'.repeat(run.length >> 1));
}
