import { expect } from 'vitest';

/** Runs `lakewarden import --json`. `lines` has `action name` for each item that is not unchanged. */
export async function runImport(server, source, ...flags) {
  const { code, stdout, stderr } = await server.cli('import', source, '--json', ...flags);
  expect(stdout, stderr).not.toBe('');
  const report = JSON.parse(stdout);
  const short = (name) => name.replace('default.main.', '');
  const changed = report.items.filter(({ action }) => action !== 'unchanged');
  const details = Object.fromEntries(report.items.map(({ name, detail }) => [short(name), detail]));
  return { ...report, code, stderr, details, lines: changed.map(({ action, name }) => `${action} ${short(name)}`) };
}
