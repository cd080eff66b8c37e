import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import { nameField, sizeField as size } from '../fields.js';
import { locationStates } from './locations.js';

export const sizeEndpoints = {
  measureLedger: endpoint({
    method: 'GET',
    path: '/location-totals',
    summary: 'Count the ledger by state, and measure as many of its locations as five seconds allow',
    input: z.object({ catalog: nameField.optional() }),
    output: z.object({
      states: z.array(z.object({ state: z.enum(locationStates), count: z.int(), size })),
      sizes: z.record(z.string(), size).describe('By the id of the ledger row'),
    }),
  }),
  measureLocation: endpoint({
    method: 'GET',
    path: '/locations/:id/size',
    summary: 'Measure one location, for up to a minute',
    input: z.object({ id: z.string() }),
    output: size,
  }),
  getFileSizes: endpoint({
    method: 'GET',
    path: '/tables/:name/file-sizes',
    summary: "Count the data files of an Iceberg table's current snapshot by size",
    input: z.object({ name: nameField }),
    output: z.object({
      ranges: z.array(z.object({ fromBytes: z.int(), files: z.int() })).describe('Each ends where the next begins'),
    }),
  }),
};
