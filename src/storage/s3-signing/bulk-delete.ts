// Reads only the XML that S3's clients write. A general parser might see other keys in a comment, a CDATA section,
// an entity or a repeated element than the store's parser does.
import { refusal } from './refusal.js';

const MAX_KEYS = 1000;
const OPENING = /^(?:<\?xml version="1\.0"(?: encoding="(?:UTF|utf)-8")? ?\?>)?\s*<Delete(?: xmlns="[\w:/.-]*")?>/;
const ENTRY = /\s*(?:<Object>\s*<Key>([^<]*)<\/Key>\s*<\/Object>|<Quiet>(?:true|false)<\/Quiet>)/y;
const CLOSING = /^\s*<\/Delete>\s*$/;
const ENTITIES = new Map([
  ['&amp;', '&'],
  ['&lt;', '<'],
  ['&gt;', '>'],
  ['&quot;', '"'],
  ['&apos;', "'"],
]);

function unescapeXml(text: string): string {
  return text.replace(/&[#\w]*;?/g, (entity) => {
    const [, hex, decimal] = /^&#(?:x([\da-fA-F]{1,5})|(\d{1,6}));$/.exec(entity) ?? [];
    const code = hex ? Number.parseInt(hex, 16) : Number(decimal);
    const character = Number.isNaN(code) ? ENTITIES.get(entity) : String.fromCodePoint(code);
    if (character === undefined) throw refusal(`a key to delete holds the unknown entity ${entity}`);
    return character;
  });
}

/** The keys in the body of a DeleteObjects request. */
export function keysToDelete(body: string): string[] {
  const keys: string[] = [];
  const opening = OPENING.exec(body);
  let position = opening?.[0].length ?? 0;
  for (let entries = 0; opening; entries++) {
    ENTRY.lastIndex = position;
    const entry = ENTRY.exec(body);
    if (!entry) break;
    position = ENTRY.lastIndex;
    if (entry[1] !== undefined) keys.push(unescapeXml(entry[1]));
    if (keys.length > MAX_KEYS || entries > MAX_KEYS) throw refusal(`a bulk deletion names at most ${MAX_KEYS} keys`);
  }
  if (keys.length === 0 || !CLOSING.test(body.slice(position))) {
    throw refusal('the body of a bulk deletion must be a plain list of keys, with no versions');
  }
  return keys;
}
