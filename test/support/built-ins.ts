import { syncBuiltinESMExports } from 'node:module';
import { onTestFinished, vi } from 'vitest';

/**
 * Replaces a function of one of Node's modules until the test ends. Pass the module's default export.
 * Test files share their modules, so `vi.mock` would come too late, and would outlast its file.
 */
export function replaceBuiltIn(module: object, name: string, replacement) {
  const spy = vi.spyOn(module, name).mockImplementation(replacement);
  syncBuiltinESMExports();
  onTestFinished(() => {
    spy.mockRestore();
    syncBuiltinESMExports();
  });
}
