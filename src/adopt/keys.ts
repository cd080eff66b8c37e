import { isNullName, splitSegment, unescapePart } from '../formats/hive/names.js';
import type { PartitionScheme } from '../formats/hive/scheme.js';
import { isEpochDay, type ValueType, valueTypeOf } from '../formats/hive/values.js';
import type { ColumnType } from '../model/columns.js';
import { Diff } from '../partitions/repair/diff.js';
import { type Folder, type Skipped, scanPartitions } from '../partitions/repair/scan.js';
import { pacer } from '../support/pacing.js';
import type { Source } from './folder.js';

// A month or an hour may be padded with a zero. A longer run of digits that starts with one is a code.
const INTEGER = /^(0\d?|-?[1-9]\d*)$/;

/** Narrowest first. A value must be written just as engines write the type, or it could be text that resembles one. */
const CANDIDATES = [
  { type: 'integer', written: INTEGER },
  { type: 'long', written: INTEGER },
  { type: 'date', written: /^\d{4}-\d\d-\d\d$/ },
  { type: 'timestamp', written: /^\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(\.\d{1,6}|\.\d{6}000)?$/ },
  { type: 'boolean', written: /^(true|false)$/ },
].map((candidate) => ({ ...candidate, ...valueTypeOf(candidate.type) }));

/** What all the directories of one level show about its key. */
export class KeyEvidence {
  /** The key as directories spell it, with its `=`. */
  readonly prefixes = new Set<string>();
  readonly nullNames = new Set<string>();
  /** Some value is the word "null", which is text here, though not to every engine. */
  hasNullWord = false;
  #candidates = CANDIDATES;
  #inFiles: (ValueType & { readonly type: string }) | undefined;
  #seen = false;
  readonly #digits = new Set<string>();

  /** Some writers put the key's column in the data files too. Its type there wins, if every value fits it. */
  constructor(typeInFiles?: ColumnType) {
    if (typeof typeInFiles === 'string') this.#inFiles = { type: typeInFiles, ...valueTypeOf(typeInFiles) };
  }

  add(segment: string, { valueOnly, nullName }: PartitionScheme): void {
    const value = valueOnly ? unescapePart(segment) : (splitSegment(segment)?.value ?? '');
    if (!valueOnly) this.prefixes.add(segment.slice(0, segment.indexOf('=') + 1));
    if (isNullName(value, nullName)) {
      this.nullNames.add(value);
      return;
    }
    this.#seen = true;
    this.hasNullWord ||= value.toLowerCase() === 'null';
    if (this.#inFiles?.token(value) === undefined || (this.#inFiles.kind === 'date' && isEpochDay(value))) {
      this.#inFiles = undefined;
    }
    this.#candidates = this.#candidates.filter(
      ({ written, token }) => written.test(value) && token(value) !== undefined,
    );
    if (!/^0?\d$/.test(value)) return;
    // As numbers, `01` and `1` would be one value, and a writer that made both meant two.
    if (this.#digits.has(value.length === 1 ? `0${value}` : value.slice(1))) this.#candidates = [];
    this.#digits.add(value);
  }

  get type(): string {
    return this.#inFiles?.type ?? ((this.#seen && this.#candidates[0]?.type) || 'string');
  }
}

interface KeyScan {
  readonly partitions: number;
  readonly skipped: readonly Skipped[];
  readonly warnings: readonly string[];
}

async function* noneRegistered(): AsyncGenerator<never> {}

/** Shows the name of every partition directory to the evidence of its level. */
export async function scanKeys(
  { storage, signal }: Source,
  root: string,
  scheme: PartitionScheme,
  evidence: readonly KeyEvidence[],
): Promise<KeyScan> {
  if (scheme.keys.length === 0) return { partitions: 0, skipped: [], warnings: [] };
  const scan = await scanPartitions(storage, root, scheme, { scope: [], signal, onProgress: () => {} });
  const pause = pacer(signal);
  let count = 0;
  const visit = async (folders: readonly Folder[], level: number): Promise<void> => {
    for (const { segment, children } of folders) {
      evidence[level]?.add(segment, scheme);
      if (children.length > 0) await visit(children, level + 1);
      if (++count % 1024 === 0) await pause();
    }
  };
  await visit(scan.folders, 0);
  // The repair that registers the partitions makes this same comparison, so a preview says what it will do.
  const diff = new Diff(scan, 'ADD');
  const skipped: Skipped[] = [];
  let partitions = 0;
  for await (const changes of diff.changes(noneRegistered(), scheme.keys.length, pause)) {
    for (const { action, name: path, detail } of changes) {
      if (action === 'SKIP') skipped.push({ path, reason: detail ?? '' });
      else partitions++;
    }
  }
  return { partitions, skipped, warnings: diff.warnings };
}
