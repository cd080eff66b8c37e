// Engines that find a table through the Hive Metastore do not look at its files first, as adding it does. These
// properties pass on what it saw, so that they read the files right or fail.

import { suffixOf } from '../formats/hive/file-kinds.js';
import { FILES_GLOB, FILES_NESTED } from '../formats/hive/file-selection.js';
import { sameKey } from '../formats/hive/scheme.js';
import type { CsvRows } from '../formats/text/csv.js';
import { CSV_CHECK_HEADER, CSV_COLUMNS_VARY, CSV_MULTI_LINE, CSV_QUIRKS } from '../formats/text/csv-options.js';
import type { Properties } from '../model/properties.js';
import { type FileColumns, withoutKeys } from './file-columns.js';
import type { Shape } from './shape.js';

export function folderHints({ files, strays, keys }: Shape): Properties {
  const suffixes = [...new Set(files.map(({ name }) => /^\.\w+/.exec(suffixOf(name))?.[0] ?? ''))].sort();
  const glob = suffixes.includes('') ? '*' : `*${suffixes.length > 1 ? `{${suffixes.join()}}` : suffixes.join()}*`;
  return {
    ...(strays.some(({ path }) => path.length >= keys.length) && { [FILES_GLOB]: glob }),
    ...(files.some(({ path }) => path.length > keys.length) && { [FILES_NESTED]: 'true' }),
  };
}

export function csvHints(
  files: readonly CsvRows[],
  header: boolean,
  { fields, vary }: Pick<FileColumns, 'fields' | 'vary'>,
  shape: Shape,
): Properties {
  const breaksLines = files.some(({ rows }) => rows.some((row) => row.some((cell) => /[\r\n]/.test(cell))));
  const holdsKeys = withoutKeys(fields, shape).length < fields.length;
  const renames = files.some(({ rows: [first = []] }) =>
    first.some((cell, i) => !sameKey(cell, fields[i]?.name ?? '')),
  );
  // Spaces around some values are read as part of a text, and make a number fail.
  const quirks = new Set(files.flatMap((file) => file.quirks).filter((quirk) => quirk !== 'padded-fields'));
  return {
    ...(quirks.size > 0 && { [CSV_QUIRKS]: [...quirks].sort().join() }),
    ...(breaksLines && { [CSV_MULTI_LINE]: 'true' }),
    ...((vary || holdsKeys) && { [CSV_COLUMNS_VARY]: 'true' }),
    ...(header && renames && !vary && { [CSV_CHECK_HEADER]: 'false' }),
  };
}
