import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LakewardenError } from '../../src/model/errors.js';
import { errorBody, errorStatus } from '../../src/protocols/gravitino/errors.js';
import { joinLevels, splitLevels } from '../../src/protocols/levels.js';

test.each([
  ['not-found', 'table', 404, 1003, 'NoSuchTableException'],
  ['not-found', 'partition', 404, 1003, 'NoSuchPartitionException'],
  ['not-found', 'job template', 404, 1003, 'NoSuchJobTemplateException'],
  ['not-found', 'job', 404, 1003, 'NoSuchJobException'],
  ['not-found', 'bucket', 404, 1003, 'NotFoundException'],
  ['already-exists', 'policy', 409, 1004, 'PolicyAlreadyExistsException'],
  ['not-empty', 'schema', 409, 1005, 'NonEmptySchemaException'],
  ['not-in-use', 'metalake', 409, 1009, 'MetalakeNotInUseException'],
  ['in-use', 'catalog', 409, 1010, 'CatalogInUseException'],
  ['in-use', 'job template', 409, 1010, 'InUseException'],
  ['invalid', 'job template', 400, 1001, 'IllegalJobTemplateOperationException'],
  ['invalid', 'table', 400, 1001, 'IllegalArgumentException'],
  ['unsupported', 'table', 405, 1006, 'UnsupportedOperationException'],
  ['unavailable', 'file', 502, 1007, 'ConnectionFailedException'],
  ['unknown-outcome', 'table', 500, 1002, 'RuntimeException'],
])('%s about a %s is %i, code %i, %s', (errorType, kind, status, code, type) => {
  const error = new LakewardenError(errorType, 'Why', { subject: { kind, name: 'x' } });
  expect([errorStatus(error), errorBody(error)]).toEqual([status, { code, type, message: 'Why', stack: [] }]);
});

test.each([
  ['a:b', ['a', 'b']],
  ['a.b c', ['a.b c']],
  ['a::b', ['a', '', 'b']],
  ['a:`12:30`', ['a', '12:30']],
])('the schema %s has the levels %j', (text, levels) => {
  expect(splitLevels(text)).toEqual(levels);
  expect(joinLevels(levels)).toBe(text);
});

test('every nested schema has a name that leads back to it', () => {
  const level = fc.string({ unit: fc.constantFrom('a', ':', '`'), minLength: 1 });
  const check = (levels) => void expect(splitLevels(joinLevels(levels))).toEqual(levels);
  fc.assert(fc.property(fc.array(level, { minLength: 1 }), check), { seed: 1, numRuns: 500 });
});
