import { join } from 'node:path';
import { expect } from 'vitest';
import { startProgram } from '../support/cli.js';
import { codeBlocks, readPage } from '../support/markdown.js';

/** Where a reader of the guides stands: the installed package, a running server and a folder to work in. */
interface Reader {
  root: string;
  url: string;
  cwd: string;
}

/** Runs the shell blocks under these headings as they are written, up to the first command that fails. */
export function attempt({ root, url, cwd }: Reader, page: string, headings: string[], variables = {}) {
  const script = [
    'lakewarden() { node "$COMMAND" "$@"; }',
    ...headings.flatMap((heading) => codeBlocks(page, heading, 'sh')),
  ];
  const env = {
    COMMAND: join(root, 'dist/cli.js'),
    EXAMPLES: join(root, 'examples'),
    LAKEWARDEN_URL: url,
    ...variables,
  };
  return startProgram('bash', ['-ec', script.join('\n')], { cwd, env }).ended;
}

/** Runs blocks that must all succeed, and returns what they printed. */
export async function follow(reader: Reader, page: string, headings: string[], variables = {}) {
  const { code, stdout, stderr } = await attempt(reader, page, headings, variables);
  expect(code, `${page}\n${stdout}${stderr}`).toBe(0);
  return stdout;
}

/** The headings of a guide's numbered steps that have commands. */
export function stepsOf(page: string): string[] {
  return readPage(page)
    .split(/^## /m)
    .filter((section) => /^\d/.test(section) && section.includes('```sh'))
    .map((section) => section.split('\n')[0]);
}

/** All of the first guide but its Spark query, which test/interop/hive runs. */
export async function followFirstSteps(reader: Reader) {
  const printed = await follow(reader, 'docs/first-steps.md', stepsOf('docs/first-steps.md'));
  expect(printed).toMatch(/5 to add.*5 added/s);
  expect(printed).toContain('Converted default.main.sales.orders to Iceberg: 24 files');
  expect(printed.match(/^Rewrote 8 files .* as 1 file/gm)).toHaveLength(3);
  expect(printed).toMatch(/^default.main.sales.orders +[\d.]+ KiB +[\d.]+ KiB/m);
  expect(printed).toMatch(/will be deleted at .*Restored default.main.sales.orders.* replace .* convert /s);
}
