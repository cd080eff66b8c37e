import { LakewardenError } from './errors.js';

/** An action that applies to something. A client offers it unless there is an obstacle, and shows that otherwise. */
export interface Offer {
  readonly obstacle?: string;
}

/** `check` throws what the action itself would. Sharing it with the action keeps the two from disagreeing. */
export async function offerIf(check: () => unknown): Promise<Offer> {
  try {
    await check();
    return {};
  } catch (error) {
    if (error instanceof LakewardenError && error.status < 500) return { obstacle: error.message };
    throw error;
  }
}
