import { requireServerAdmin } from '../../access/authorize.js';
import { doctorEndpoints } from '../../client/endpoints/doctor.js';
import type { Core } from '../core.js';

export function setUpDoctor({ warden, config, db, stopping }: Core): void {
  warden.handle(doctorEndpoints.runDoctor, async (_input, caller) => {
    requireServerAdmin(caller, 'check the deployment');
    const { runDoctor } = await import('../doctor/doctor.js');
    return { items: await runDoctor(config, db, stopping) };
  });
}
