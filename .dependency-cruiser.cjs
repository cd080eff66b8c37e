// A folder of src/ imports only the folders after it. docs/architecture.md says what each one holds.
const layers = [
  'cli',
  'server',
  'protocols',
  'import',
  'hive',
  'sql',
  'maintenance',
  'adopt',
  'jobs',
  'partitions',
  'iceberg',
  'catalog',
  'access',
  'ledger',
  'events',
  'formats',
  'thrift',
  'locks',
  'tasks',
  'storage',
  'db',
  'client',
  'support',
  'model',
];

const forbid = (name, from, to) => ({ name, severity: 'error', from: { path: from }, to });

module.exports = {
  forbidden: [
    ...layers
      .slice(1)
      .map((layer, i) =>
        forbid(`${layer}-imports-downwards`, `^src/${layer}/`, { path: `^src/(${layers.slice(0, i + 1).join('|')})/` }),
      ),
    forbid('known-folders-only', '^src/', { path: '^src/', pathNot: `^src/(${layers.join('|')})/` }),
    forbid('protocols-touch-no-sql-or-storage', '^src/protocols/', { path: '^src/(db|storage)/|/kysely/' }),
    forbid('protocols-stand-alone', '^src/protocols/([^/]+)/', {
      path: '^src/protocols/[^/]+/',
      pathNot: '^src/protocols/$1/',
    }),
    forbid('formats-know-no-database', '^src/formats/', { path: '^src/(db|tasks)/|/kysely/' }),
    {
      name: 'only-the-gate-deletes',
      severity: 'error',
      from: { path: '^src/', pathNot: '^src/(storage/|ledger/gate/|ledger/confine\\.ts|server/server\\.ts)' },
      to: {
        path: '^src/storage/(deleting|create-storage|stores|local-storage|object-storage|s3-storage|(azure|google)/[a-z]+-storage)\\.ts',
      },
    },
    forbid('client-runs-in-a-browser', '^src/client/', { dependencyTypes: ['core'] }),
    forbid('cli-loads-the-server-lazily', '^src/cli/', {
      path: '^src/server/',
      dependencyTypesNot: ['dynamic-import', 'type-only'],
    }),
    // Type-only imports count too. A feature's settings go in server/config.ts, which imports no feature.
    forbid('no-cycles', '^src/', { circular: true }),
  ],
  options: {
    doNotFollow: { path: 'node_modules' },
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['import', 'node', 'default'] },
  },
};
