// A commit keeps nearly all snapshots and log entries as they are, so their bytes are copied from the file before.

/** The JSON of one item, and how many values it adds to its file's count. */
export interface ItemText {
  readonly text: string;
  readonly values: number;
}

/** A list's items, with commas between them and no brackets. */
export interface ListText {
  readonly pieces: readonly Buffer[];
  /** Where each item starts, and last, where one more would. */
  readonly starts: readonly number[];
  /** The values of all items before each one, and last, of all items. */
  readonly valuesBefore: readonly number[];
}

const COMMA = Buffer.from(',');
const written = new WeakMap<readonly object[], ListText>();

/** `bytes` are the list's pieces as they lie in the finished file, so remembering them takes no further memory. */
export function rememberList(items: readonly object[], { starts, valuesBefore }: ListText, bytes: Buffer): void {
  written.set(items, { starts, valuesBefore, pieces: [bytes] });
}

/** Only items that `earlier` lacks are written. Items never change, so the same object has the same text. */
export function writeList<T extends object>(
  items: readonly T[],
  earlier: readonly T[] | undefined,
  write: (item: T) => ItemText,
): ListText {
  const old = earlier && written.get(earlier);
  const [oldBytes] = old?.pieces ?? [];
  const pieces: Buffer[] = [];
  const starts = [0];
  const valuesBefore = [0];
  let [i, bytes, values] = [0, 0, 0];

  // Commits remove items anywhere but add them at the end, so the search stops at the first new one.
  for (let j = 0; earlier && old && oldBytes && i < items.length; ) {
    j = earlier.indexOf(items[i] as T, j);
    if (j < 0) break;
    const from = old.starts[j] ?? 0;
    const [byteShift, valueShift] = [bytes - from, values - (old.valuesBefore[j] ?? 0)];
    for (; i < items.length && items[i] === earlier[j]; i++) {
      j++;
      bytes = (old.starts[j] ?? 0) + byteShift;
      values = (old.valuesBefore[j] ?? 0) + valueShift;
      starts.push(bytes);
      valuesBefore.push(values);
    }
    pieces.push(oldBytes.subarray(from, bytes - byteShift - 1), COMMA);
  }

  const added = items.slice(i).map(write);
  for (const item of added) {
    bytes += Buffer.byteLength(item.text) + 1;
    values += item.values;
    starts.push(bytes);
    valuesBefore.push(values);
  }
  if (added.length > 0) pieces.push(Buffer.from(added.map(({ text }) => text).join(',')));
  else pieces.pop();
  return { pieces, starts, valuesBefore };
}
