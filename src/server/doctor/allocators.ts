import { randomUUID } from 'node:crypto';
import type { DoctorFinding } from '../../client/endpoints/doctor.js';
import { type Allocators, createHttpProvider } from '../../ledger/providers/http-provider.js';
import { messageOf } from '../../model/errors.js';
import { about } from './finding.js';

/** An allocator must accept the release of an id that it has never seen, so this tries it and changes nothing. */
export function checkAllocators(allocators: Allocators, signal: AbortSignal): Promise<DoctorFinding[]> {
  const provider = createHttpProvider(allocators);
  const check = async (name: string): Promise<DoctorFinding> => {
    const { ok, failed } = about('allocator', name);
    try {
      await provider.unprovisionTableLocation({
        allocationId: randomUUID(),
        tableIdentifier: { metalake: 'doctor', catalog: 'doctor', schema: ['doctor'], table: 'doctor' },
        format: 'parquet',
        tableProperties: {},
        schemaProperties: {},
        catalogProperties: { allocator: name },
        existingData: false,
        principal: 'doctor',
        signal,
        purge: false,
        dataDeleted: false,
        reason: 'abandoned',
      });
      return ok('It answers, and accepts the token');
    } catch (error) {
      const advice = `Check allocators.${name}.url and token, and that it answers 2xx to the release of an unknown id`;
      return failed(messageOf(error), advice);
    }
  };
  return Promise.all(Object.keys(allocators).map(check));
}
