import { bytesIn, formatBytes } from '../support/bytes.js';

/** One setting of a policy's content, in units that a person reads. */
export function describeSetting(key: string, value: unknown): string {
  if (key === 'minDataFileMse') return `${formatBytes(Math.sqrt(Number(value)))} squared`;
  if (key.endsWith('-bytes')) {
    return /^\d+$/.test(String(value)) ? formatBytes(bytesIn(String(value))) : String(value);
  }
  if (typeof value !== 'object' || value === null) return String(value);
  if (key !== 'rewriteOptions') return JSON.stringify(value);
  const options = Object.entries(value).map(([name, each]) => `${name}=${describeSetting(name, each)}`);
  return options.join(', ') || 'none';
}
