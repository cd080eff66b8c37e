export { type ErrorType, LakewardenError } from '../model/errors.js';
export { type CallOptions, type Client, type ClientOptions, createClient } from './client.js';
export type { CloudEvent } from './endpoints/events.js';
