import { hasType } from '../../model/errors.js';

/** Creates, or with `ifNotExists` shows what has the name. It tries first, so that two callers cannot both miss it. */
export async function createOrShow<T extends object>(
  ifNotExists: boolean | undefined,
  create: () => Promise<T>,
  show: () => Promise<T>,
): Promise<T & { existed?: boolean }> {
  try {
    return await create();
  } catch (error) {
    if (!ifNotExists || !hasType(error, 'already-exists')) throw error;
    const existing = await show().catch((cause: unknown) => {
      // The name belongs to something of another kind, such as a view, or something other than the name was taken.
      throw hasType(cause, 'not-found') ? error : cause;
    });
    return { ...existing, existed: true };
  }
}
