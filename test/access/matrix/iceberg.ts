import { SCHEMA, setProperties } from '../../iceberg/samples.js';
import * as may from './callers.js';
import type { Section } from './matrix.js';
import { VIEW_VERSION } from './world.js';

const SALES = '/namespaces/sales';
const TABLE = `${SALES}/tables/known_iceberg`;
const VIEW = `${SALES}/views/known_view`;
const FORM = { headers: { 'content-type': 'application/x-www-form-urlencoded' } };
/** The table is local, so a caller who may read it is told that no store of it signs. */
const TO_SIGN = { method: 'GET', region: 'us-east-1', uri: 'http://127.0.0.1/b/k', headers: {} };
const commit = { updates: [setProperties({ a: '{new}' })] };
const id = (name, schema = 'sales') => ({ namespace: [schema], name });
const listed = (shows) => [undefined, { shows }] as const;

export const iceberg: Section = {
  spellings: (path) => [`/iceberg/v1${path}`, ...(/^\/(config|oauth)/.test(path) ? [] : [`/iceberg/v1/main${path}`])],
  refusal: (code) => ({ error: { code, type: code === 401 ? 'NotAuthorizedException' : 'ForbiddenException' } }),
  rows: [
    ['GET /config', may.SEE_CATALOG],
    ['POST /oauth/tokens', may.ANYONE, 'grant_type=client_credentials&client_secret={secret}', FORM],
    ['POST /oauth/tokens', may.ANYONE, 'grant_type=client_credentials&client_secret=x', { ...FORM, status: 401 }],

    ['GET /namespaces', may.SEE_CATALOG, ...listed({ sales: may.SEE_SCHEMA })],
    ['POST /namespaces', may.WRITE_ABOVE, { namespace: ['{new}'] }],
    [`GET ${SALES}`, may.SEE_SCHEMA, ...listed({ 'schema-key': may.WRITE })],
    [`HEAD ${SALES}`, may.SEE_SCHEMA],
    [`POST ${SALES}/properties`, may.ADMIN, { updates: { a: 'b' } }],
    ['DELETE /namespaces/{schema}', may.ADMIN],

    [`GET ${SALES}/tables`, may.SEE_SCHEMA, ...listed({ known_iceberg: may.READ })],
    [`POST ${SALES}/tables`, may.WRITE, { name: '{new}', schema: SCHEMA }],
    [`POST ${SALES}/tables`, may.WRITE, { name: '{new}', schema: SCHEMA, 'stage-create': true }],
    [`POST ${SALES}/register`, may.WRITE, { name: '{new}', 'metadata-location': '{tableFile}' }],
    [`GET ${TABLE}`, may.READ],
    [`GET ${TABLE}/credentials`, may.READ],
    [`POST ${TABLE}/sign`, may.READ, TO_SIGN, { status: 400 }],
    [`HEAD ${TABLE}`, may.READ],
    [`POST ${TABLE}`, may.WRITE, commit],
    [`POST ${TABLE}/metrics`, may.READ, { 'report-type': 'scan-report' }],
    [`DELETE ${SALES}/tables/{iceberg}`, may.WRITE],
    [`POST ${SALES}/tables/{iceberg}/unregister`, may.WRITE],
    ['POST /tables/rename', may.WRITE_ABOVE, { source: id('{iceberg}'), destination: id('{new}', 'other') }],
    ['POST /transactions/commit', may.WRITE, { 'table-changes': [{ identifier: id('known_iceberg'), ...commit }] }],

    [`GET ${SALES}/views`, may.SEE_SCHEMA, ...listed({ known_view: may.READ })],
    [`POST ${SALES}/views`, may.WRITE, { name: '{new}', schema: SCHEMA, 'view-version': VIEW_VERSION }],
    [`POST ${SALES}/register-view`, may.WRITE, { name: '{new}', 'metadata-location': '{viewFile}' }],
    [`GET ${VIEW}`, may.READ],
    [`HEAD ${VIEW}`, may.READ],
    [`POST ${VIEW}`, may.WRITE, commit],
    [`DELETE ${SALES}/views/{view}`, may.WRITE],
    ['POST /views/rename', may.WRITE_ABOVE, { source: id('{view}'), destination: id('{new}', 'other') }],
  ],
};
