import { z } from 'zod';
import { updateList } from '../../formats/iceberg/updates.js';
import { type ViewMetadata, viewVersionShape } from '../../formats/iceberg/view.js';
import { viewRequirementShape, viewUpdateShape } from '../../formats/iceberg/view-commit.js';
import type { Loaded } from '../../iceberg/relations.js';
import type { Name } from '../../model/names.js';
import { orElse } from '../../support/validate.js';
import { plainAccess } from './access.js';
import type { Call, Endpoint } from './endpoint.js';
import { createShape, registerShape, relationEndpoints } from './relations.js';
import { loadReply } from './replies.js';

const createViewShape = createShape.extend({ 'view-version': viewVersionShape });
const commitShape = z.object({
  requirements: orElse(z.array(viewRequirementShape), []),
  updates: updateList(viewUpdateShape),
});

async function change(call: Call, name: Name, run: () => Promise<Loaded<ViewMetadata>>): Promise<Buffer> {
  const view = await call.once({ run, replay: () => call.api.iceberg.views.load(call.caller, name) });
  return loadReply(call, view, await plainAccess(call, view.metadata));
}

async function create(call: Call): Promise<Buffer> {
  const body = call.body(createViewShape);
  const name = call.relation('view', body.name);
  const { location } = await call.api.iceberg.namespaceLocations.requested(call.caller, name, body.location);
  return change(call, name, () => call.api.iceberg.createView(call.caller, name, body, location));
}

async function register(call: Call): Promise<Buffer> {
  const body = call.body(registerShape);
  const name = call.relation('view', body.name);
  return change(call, name, () => call.api.iceberg.registerView(call.caller, name, body['metadata-location']));
}

async function load(call: Call): Promise<Buffer> {
  const view = await call.api.iceberg.views.load(call.caller, call.relation('view'));
  return loadReply(call, view, await plainAccess(call, view.metadata));
}

async function commit(call: Call): Promise<Buffer> {
  const body = call.body(commitShape);
  const name = call.relation('view');
  return change(call, name, () => call.api.iceberg.commitView(call.caller, name, body));
}

const ALL = '/namespaces/{namespace}/views';

export const viewEndpoints: readonly Endpoint[] = [
  ...relationEndpoints('view'),
  { method: 'POST', path: ALL, handle: create },
  { method: 'POST', path: '/namespaces/{namespace}/register-view', handle: register },
  { method: 'GET', path: `${ALL}/{view}`, handle: load },
  { method: 'POST', path: `${ALL}/{view}`, handle: commit },
];
