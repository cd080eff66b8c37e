import { floatToken, textToken, type ValueKind, valueTypeOf } from '../../formats/hive/values.js';
import type { SqlTokenizer } from '../../support/sql-tokenizer.js';

/** `text` is as it was written, so `01` stays `01`. */
export type Literal = { readonly kind: ValueKind; readonly text: string } | { readonly kind: 'null' };

const TYPED = { DATE: 'date', TIMESTAMP: 'timestamp', TIME: 'time' } as const;

/** The literal that comes next, if one does. */
export function acceptLiteral(tokens: SqlTokenizer): Literal | undefined {
  if (tokens.peek().kind === 'string') return { kind: 'text', text: tokens.next().text };
  if (tokens.accept('NULL')) return { kind: 'null' };
  if (tokens.sees('TRUE') || tokens.sees('FALSE')) return { kind: 'boolean', text: tokens.next().text.toLowerCase() };
  for (const [keyword, kind] of Object.entries(TYPED)) {
    // These are also common names of partition keys.
    if (!tokens.sees(keyword) || tokens.peek(1).kind !== 'string') continue;
    tokens.next();
    const token = tokens.next();
    if (tokenAs(kind, token.text) === undefined || (kind === 'date' && token.text.includes(':'))) {
      throw tokens.errorAt(token, `'${token.text}' is not a valid ${kind}`);
    }
    return { kind, text: token.text };
  }
  const sign = tokens.sees('-') || tokens.sees('+') ? tokens.next().text : '';
  if (tokens.peek().kind === 'number') return { kind: 'number', text: (sign === '-' ? sign : '') + tokens.next().text };
  if (sign) throw tokens.expected('a number');
  return undefined;
}

/** The token that compares a literal's text with values of a kind, or undefined if it is no such value. */
export function tokenAs(kind: ValueKind, text: string): string | undefined {
  if (kind === 'text') return textToken(text);
  if (kind === 'number') return floatToken(text.trim());
  // A date is its own midnight. A later time of that day sorts after it, and before the next date.
  if (kind === 'date') return tokenAs('timestamp', text)?.replace(/T00:00:00$/, '');
  return valueTypeOf(kind).token(text.trim());
}
