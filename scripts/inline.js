// Libraries of many small modules go into the bundle, since loading them one by one would take half of the start-up.
import { mkdir, readFile, writeFile } from 'node:fs/promises';

const inlined = ['kysely', 'lossless-json', 'zod'];
const root = new URL('..', import.meta.url);
const read = (path) => readFile(new URL(path, root), 'utf8');

const { dependencies, optionalDependencies, peerDependencies } = JSON.parse(await read('package.json'));
export const external = Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies }).filter(
  (name) => !inlined.includes(name),
);

/** zod carries its messages in dozens of languages. */
export const englishOnly = {
  name: 'english-only',
  setup: ({ onLoad }) =>
    onLoad({ filter: /zod[\\/]v4[\\/]locales[\\/]index\.js$/ }, () => ({
      contents: "export { default as en } from './en.js';",
    })),
};

export async function writeNotices() {
  const licenseOf = (name) => read(`node_modules/${name}/LICENSE`).catch(() => read(`node_modules/${name}/LICENSE.md`));
  const notices = await Promise.all([...inlined, 'preact'].map(async (name) => `${name}\n\n${await licenseOf(name)}`));
  await mkdir(new URL('dist', root), { recursive: true });
  await writeFile(new URL('dist/THIRD-PARTY-NOTICES', root), notices.join('\n\n'));
}
