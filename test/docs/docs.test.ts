import { existsSync, readdirSync } from 'node:fs';
import { join, posix } from 'node:path';
import { expect, test } from 'vitest';
import { listSettings } from '../../src/server/load-config.js';
import { projectRoot, readPage } from '../support/markdown.js';

const manual = readdirSync(join(projectRoot, 'docs'))
  .filter((file) => file.endsWith('.md'))
  .map((file) => `docs/${file}`);

test('the README lists every page, and every link leads somewhere', () => {
  expect(manual.filter((page) => !readPage('README.md').includes(`(${page})`))).toEqual([]);
  const anchorsOf = (page: string) =>
    [...readPage(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );
  const broken = ['README.md', ...manual].flatMap((page) =>
    [...readPage(page).matchAll(/\]\(([\w./-]*)(?:#([\w-]+))?\)/g)].flatMap(([link, path, anchor]) => {
      const target = path ? posix.join(posix.dirname(page), path) : page;
      return existsSync(join(projectRoot, target)) && (!anchor || anchorsOf(target).includes(anchor))
        ? []
        : `${page}: ${link}`;
    }),
  );
  expect(broken).toEqual([]);
});

test('every setting is documented on the page of its section', () => {
  const pages = { auth: 'access', 'storage.sts': 'access', 'storage.s3': 'storage' };
  const undocumented = listSettings().filter(({ path }) => {
    const page = `docs/${pages[path.slice(0, 2).join('.')] ?? pages[path[0]] ?? path[0]}.md`;
    const text = readPage(
      path.length > 1 && manual.includes(page) && path[1] !== 'roots' ? page : 'docs/configuration.md',
    );
    return !new RegExp(`[\`.]${path.at(-1)}\`|^ *${path.at(-1)}:`, 'm').test(text);
  });
  expect(undocumented.map(({ path }) => path.join('.'))).toEqual([]);
});
