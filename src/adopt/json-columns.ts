import type { CsvQuirk } from '../formats/text/csv.js';
import { hasMixedLineEnds, type TextHead } from '../formats/text/head.js';
import { jsonLinesFields, KeySpellings } from '../formats/text/json-lines.js';
import { pacer } from '../support/pacing.js';
import { combine, type Described, type FileColumns, sampled, withoutKeys } from './file-columns.js';
import type { Shape, Target } from './shape.js';

export async function jsonColumns(
  heads: readonly TextHead[],
  target: Target,
  shape: Shape,
  signal: AbortSignal,
): Promise<FileColumns> {
  const pause = pacer(signal);
  const spellings = new KeySpellings();
  const described: Described[] = [];
  for (const head of heads) {
    described.push({ file: sampled(shape, head.file), fields: jsonLinesFields(head, spellings) });
    await pause();
  }
  const fields = target.columns ?? combine(target, shape, described).fields;
  const warnings = spellings
    .differences(withoutKeys(fields, shape))
    .map(
      ({ column, keys }) =>
        `The column ${column} is spelled ${keys.join(' and ')} in the files. The query reads every spelling, ` +
        'but an engine that minds letter case gives null for the others',
    );
  const needsLines = heads.some(({ text, marked }) => marked || /\r(?!\n)/.test(text));
  const quirks = new Set<CsvQuirk>(heads.some(({ text }) => hasMixedLineEnds(text)) ? ['mixed-line-ends'] : []);
  return { fields, vary: warnings.length > 0, properties: {}, warnings, json: { spellings, needsLines }, quirks };
}
