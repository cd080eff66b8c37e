import { withoutSecrets } from '../../access/storage-secrets.js';
import { toHiveTable } from '../../formats/hive/to-hive.js';
import type { Table } from '../../model/entity.js';
import { hasType, invalid } from '../../model/errors.js';
import type { HiveTable } from '../../thrift/structs.js';
import { namePattern } from './names.js';

const MAX_LENGTH = 4096;
const CONDITION =
  /\s*hive_filter_field_(?:params__([\w.-]+)|owner__)\s*(=|<>|!=|like\b)\s*(?:"([^"]*)"|'([^']*)'|(-?\d+))\s*(and\b|or\b|$)/iy;

type Test = (table: HiveTable) => boolean;

/** The filters with which clients list tables: tests of a parameter or the owner, joined by `and` and `or`. */
export function parseTableFilter(filter: string): (table: Table) => boolean {
  if (filter.trim() === '') return () => true;
  if (filter.length > MAX_LENGTH) throw invalid(`A table filter is limited to ${MAX_LENGTH} characters`);
  const alternatives: Test[][] = [[]];
  for (let [at, more] = [0, true]; more; at = CONDITION.lastIndex) {
    CONDITION.lastIndex = at;
    const [, key, operator, double, single, number, joint = ''] = CONDITION.exec(filter) ?? [];
    if (!operator) {
      throw invalid(
        `Cannot read the table filter '${filter}'. Write it as in: hive_filter_field_params__KEY = "value"`,
      );
    }
    const value = double ?? single ?? number ?? '';
    const like = /like/i.test(operator) ? namePattern(value) : undefined;
    alternatives.at(-1)?.push(({ parameters = {}, owner }) => {
      const found = key === undefined ? owner : Object.hasOwn(parameters, key) ? parameters[key] : undefined;
      return found !== undefined && (like ? like(found.toLowerCase()) : (found === value) === (operator === '='));
    });
    if (/or/i.test(joint)) alternatives.push([]);
    more = joint !== '';
  }
  return (table) => {
    try {
      const shown = toHiveTable({ ...table, properties: withoutSecrets(table.properties) }, '');
      return alternatives.some((tests) => tests.every((test) => test(shown)));
    } catch (error) {
      if (hasType(error, 'unsupported')) return false;
      throw error;
    }
  };
}
