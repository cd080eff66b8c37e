// Bundles src/ into a few files, because loading hundreds of modules would double the start-up time.
import { rm } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { englishOnly, external, writeNotices } from './inline.js';

const root = fileURLToPath(new URL('..', import.meta.url));
const entries = {
  cli: 'src/cli/main.ts',
  client: 'src/client/index.ts',
  'duckdb-process': 'src/iceberg/upkeep/compaction/duckdb-process.ts',
  locks: 'src/locks/index.ts',
  plugin: 'src/server/plugin-api.ts',
};

await rm(`${root}dist/chunks`, { recursive: true, force: true });
await writeNotices();
await build({
  absWorkingDir: root,
  entryPoints: entries,
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  bundle: true,
  splitting: true,
  // Names stay, for stack traces.
  minifyWhitespace: true,
  lineLimit: 200,
  external,
  plugins: [englishOnly],
  format: 'esm',
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
});

/** The client needs only each route's method and path. Leaving out the schemas keeps zod out of the browser. */
async function routesOnly({ path }) {
  const zodFromDisk = {
    name: 'zod-from-disk',
    setup: ({ onResolve }) =>
      onResolve({ filter: /^zod$/ }, () => ({ path: import.meta.resolve('zod'), external: true })),
  };
  const options = { entryPoints: [path], bundle: true, write: false, format: 'esm', plugins: [zodFromDisk] };
  const [{ text }] = (await build(options)).outputFiles;
  const { api } = await import(`data:text/javascript,${encodeURIComponent(text)}`);
  const routes = Object.entries(api).map(([name, { method, path, stream }]) => [name, { method, path, stream }]);
  return { contents: `export const api = ${JSON.stringify(Object.fromEntries(routes))};` };
}

await build({
  absWorkingDir: root,
  entryPoints: ['console/index.html', 'console/icon.svg', 'console/app.tsx', 'console/styles/app.css'],
  outdir: 'dist/console',
  entryNames: '[name]',
  loader: { '.html': 'copy', '.svg': 'copy' },
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2023',

  plugins: [{ name: 'routes-only', setup: ({ onLoad }) => onLoad({ filter: /client[\\/]api\.ts$/ }, routesOnly) }],
  logLevel: 'warning',
});
