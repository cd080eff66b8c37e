import { codeOf } from '../model/errors.js';

/** Waits for the `import()` of a package that an installation may have left out. */
export function optionalPackage<T>(name: string, loading: Promise<T>): Promise<T> {
  return loading.catch((error: unknown) => {
    if (codeOf(error) !== 'ERR_MODULE_NOT_FOUND') throw error;
    throw new Error(`the optional package ${name} is not installed. Install Lakewarden without --omit=optional`);
  });
}
