import { z } from 'zod';
import { endpoint } from '../endpoint.js';
import { listOf } from '../pages.js';

const finding = z.object({
  check: z.enum(['database', 'store', 'vending', 'catalog', 'allocator', 'spark']),
  subject: z.string(),
  status: z.enum(['ok', 'warning', 'failed']),
  detail: z.string(),
  advice: z.string().optional().describe('What to change. Absent if the status is ok'),
});

export type DoctorFinding = z.output<typeof finding>;

export const doctorEndpoints = {
  runDoctor: endpoint({
    method: 'POST',
    path: '/doctor',
    summary: 'Try the database, each store, vending, the allocators and Spark, and say what to change',
    input: z.object({}),
    output: listOf(finding),
  }),
};
