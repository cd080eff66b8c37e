import { invalid } from '../model/errors.js';

/** The text of a file as editors save it: UTF-8, with or without a BOM, or UTF-16 with one. */
export function decodeText(bytes: Uint8Array): string {
  const mark = ((bytes[0] ?? 0) << 8) | (bytes[1] ?? 0);
  const encoding = mark === 0xfffe ? 'utf-16le' : mark === 0xfeff ? 'utf-16be' : 'utf-8';
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw invalid(`it is not valid ${encoding.toUpperCase()}. Save it as UTF-8`);
  }
}

/** Text with a malformed escape, such as a bare `%`, is returned as it is. */
export function percentDecoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
