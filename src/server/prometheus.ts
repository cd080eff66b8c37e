// prom-client's index loads some 80 files that only its process metrics need, so the classes are taken from their own.
import { createRequire } from 'node:module';
import type * as client from 'prom-client';

const require = createRequire(import.meta.url);

export const Counter: typeof client.Counter = require('prom-client/lib/counter.js');
export type Counter<Label extends string = string> = client.Counter<Label>;
export const Gauge: typeof client.Gauge = require('prom-client/lib/gauge.js');
export type Gauge = client.Gauge;
export const Histogram: typeof client.Histogram = require('prom-client/lib/histogram.js');
export const Registry: typeof client.Registry = require('prom-client/lib/registry.js');

export function collectProcessMetrics(register: client.Registry): void {
  (require('prom-client') as typeof client).collectDefaultMetrics({ register });
}
