import { fileURLToPath } from 'node:url';
import { defineConfig } from 'vitest/config';

const common = {
  testTimeout: 60_000,
  hookTimeout: 60_000,
  expect: { poll: { timeout: 30_000, interval: 25 } },
  // No credential chain may look for a metadata server.
  env: {
    AWS_EC2_METADATA_DISABLED: 'true',
    AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential',
    METADATA_SERVER_DETECTION: 'none',
    NO_GCE_CHECK: 'true',
    AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED: 'true',
  },
};

// Loading the server anew for each file would take a third of the run. A test undoes whatever it changes in the process.
const sharingModules = { ...common, isolate: false, restoreMocks: true, unstubEnvs: true };

// The real clients are started hundreds of times and live for seconds, so their start is most of their cost.
const quickStarts = {
  JAVA_TOOL_OPTIONS: '-XX:TieredStopAtLevel=1 -XX:+UseSerialGC',
  PYTHONDONTWRITEBYTECODE: '',
  PYTHONPYCACHEPREFIX: fileURLToPath(new URL('.interop/bytecode', import.meta.url)),
};

export default defineConfig({
  test: {
    globalSetup: 'test/support/build.ts',
    maxWorkers: 2,
    projects: [
      { test: { ...sharingModules, name: 'unit', include: ['test/**/*.test.ts'], exclude: ['test/interop/**'] } },
      // Every *.db.test.ts runs twice: on SQLite above, and here on PostgreSQL.
      {
        test: {
          ...sharingModules,
          name: 'postgres',
          include: ['test/**/*.db.test.ts'],
          env: { ...common.env, TEST_DATABASE: 'postgres' },
        },
      },
      {
        test: {
          ...sharingModules,
          name: 'interop',
          include: ['test/interop/**/*.test.ts'],
          env: { ...common.env, ...quickStarts },
          testTimeout: 600_000,
          hookTimeout: 600_000,
        },
      },
    ],
  },
});
