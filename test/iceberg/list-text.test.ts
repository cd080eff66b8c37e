import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { rememberList, writeList } from '../../src/formats/iceberg/list-text.js';
import { encodeTableMetadata } from '../../src/formats/iceberg/serialize.js';
import { apply, commit, table } from './core.js';
import { append, BIG } from './samples.js';

const write = (item) => ({ text: JSON.stringify(item), values: item.values });
const item = fc.record({ name: fc.string({ unit: 'grapheme', maxLength: 4 }), values: fc.nat(9) });
const edit = fc.record({ gone: fc.array(fc.nat(12)), added: fc.array(item, { maxLength: 5 }), reverse: fc.nat(6) });

test('a list that is copied from the one before has the bytes and the count of one that is written anew', () => {
  const check = (edits) => {
    let earlier = [];
    for (const { gone, added, reverse } of edits) {
      const items = [...earlier.filter((_, i) => !gone.includes(i)), ...added];
      if (reverse === 0) items.reverse();
      const list = writeList(items, earlier, write);
      const bytes = Buffer.concat(list.pieces);
      expect(`[${bytes}]`).toBe(JSON.stringify(items));
      expect(list.valuesBefore.at(-1)).toBe(items.reduce((sum, { values }) => sum + values, 0));
      rememberList(items, list, bytes);
      earlier = items;
    }
  };
  fc.assert(fc.property(fc.array(edit, { minLength: 3 }), check), { seed: 1, numRuns: 200 });
});

test('a commit reads none of the snapshots that it keeps to write its file', () => {
  let base = table();
  for (let i = 0n; i < 50n; i++)
    base = commit(base, append(base, BIG + i, 'main', { summary: { operation: 'append', é: '😀' } }));
  encodeTableMetadata(base);
  const expire = { action: 'remove-snapshots', 'snapshot-ids': [BIG, BIG + 20n] };
  const next = apply(base, ...append(base, 7).updates, expire);
  const anew = encodeTableMetadata(structuredClone(next));
  const reads = base.snapshots.map((snapshot) => vi.spyOn(snapshot, 'summary', 'get'));
  expect(encodeTableMetadata(next, base).toString()).toBe(anew.toString());
  expect(reads.flatMap(({ mock }) => mock.calls)).toEqual([]);
});
