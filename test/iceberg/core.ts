// The commit core behind the checks that a request passes.
import { commitTable, newTable } from '../../src/formats/iceberg/commit.js';
import { tableRequirementShape } from '../../src/formats/iceberg/requirements.js';
import { schemaShape } from '../../src/formats/iceberg/shapes.js';
import { tableUpdateShape } from '../../src/formats/iceberg/updates.js';
import { validate } from '../../src/support/validate.js';
import { SCHEMA } from './samples.js';

export const UUID = '11111111-2222-4333-8444-555555555555';

export function table(version = 2, { schema = SCHEMA, ...more } = {}) {
  const definition = {
    schema: validate(schemaShape, schema, 'schema'),
    properties: { 'format-version': `${version}` },
    ...more,
  };
  return { ...newTable(definition, { now: Date.now(), uuid: UUID }), location: '/lake/t' };
}

export function commit(base, { requirements = [], updates = [] }, now = Date.now()) {
  const change = {
    requirements: requirements.map((each) => validate(tableRequirementShape, each, 'request')),
    updates: updates.map((each) => validate(tableUpdateShape, each, 'request')),
  };
  return commitTable(base, `/lake/t/metadata/${base['metadata-log'].length}.json`, change, { now, uuid: UUID });
}

export const apply = (base, ...updates) => commit(base, { updates });

/** The type and message of what a function throws. */
export function failure(work) {
  try {
    work();
  } catch (error) {
    return `${error.type}: ${error.message}`;
  }
  return 'no failure';
}
