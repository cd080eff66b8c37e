import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { type Browser, chromium } from 'playwright-core';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

function findChromium() {
  const folders = (process.env.PATH ?? '').split(delimiter);
  const candidates = ['chromium', 'chromium-browser'].flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env.CHROMIUM ?? candidates.find((path) => existsSync(path));
  if (!found) throw new Error('The console tests need chromium on PATH, or its path in CHROMIUM');
  return found;
}

/** One browser for the file. The function opens a fresh tab, and any script error or policy violation fails the test. */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    const quiet = ['background-networking', 'component-update', 'sync', 'quic', 'gpu'].map(
      (what) => `--disable-${what}`,
    );
    browser = await chromium.launch({ executablePath: findChromium(), args: [...quiet, '--no-first-run'] });
  });
  afterAll(() => browser?.close());

  return async (server, hash = '', options = {}) => {
    const context = await browser.newContext(options);
    const page = await context.newPage();
    const faults = [];
    page.setDefaultTimeout(30_000);
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('request', (request) => request.url().startsWith(server.url) || faults.push(request.url()));
    page.on('console', (message) => {
      // The browser logs every refusal by the server, which the pages handle.
      if (message.type() === 'error' && !message.text().startsWith('Failed to load resource'))
        faults.push(message.text());
    });
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    if (server.token)
      await page.addInitScript((token) => sessionStorage.setItem('lakewarden.token', token), server.token);
    await page.goto(`${server.url}/${hash}`);
    const card = (name) => page.getByRole('region', { name, exact: true });
    return {
      page,
      card,
      dialog: page.getByRole('dialog'),
      visit: (to) => page.goto(`${server.url}/${to}`),
      press: (name, within = page) => within.getByRole('button', { name, exact: true }).click(),
      follow: (name, within = page) => within.getByRole('link', { name, exact: true }).click(),
      fill: (label, text) => page.getByLabel(label, { exact: true }).fill(text),
      sees: (text, within = page.locator('body')) => expect.poll(() => within.innerText()).toContain(text),
      /** Nothing has to be scrolled to sideways, so no column lies out of sight or under another. */
      expectReadable: () =>
        expect
          .poll(() =>
            page
              .locator('html, .scroll')
              .evaluateAll((boxes) =>
                boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.textContent),
              ),
          )
          .toEqual([]),
      /** With SCREENSHOTS set to a folder, saves the page there, wide in light colours and narrow in dark ones. */
      async look(name) {
        const folder = process.env.SCREENSHOTS;
        if (!folder) return;
        const before = page.viewportSize();
        for (const [width, colorScheme] of [
          [1280, 'light'],
          [390, 'dark'],
        ]) {
          await page.setViewportSize({ width, height: 800 });
          await page.emulateMedia({ colorScheme });
          await page.screenshot({ path: join(folder, `${name}-${width}.png`), fullPage: true });
        }
        await page.setViewportSize(before);
      },
      /** Polls the cells of a card's table. */
      rows: (within) =>
        expect.poll(() =>
          (typeof within === 'string' ? card(within) : within)
            .locator('tbody tr')
            .evaluateAll((rows) => rows.map((row) => [...row.cells].map((cell) => cell.textContent.trim()))),
        ),
    };
  };
}

/** Partition folders, from `dt=2026-01-01` on. */
export function days(count) {
  return Array.from({ length: count }, (_, i) => `dt=${new Date(Date.UTC(2026, 0, i + 1)).toISOString().slice(0, 10)}`);
}

/** A CSV file of 100 bytes in each partition. */
export function writePartitions(root, ...partitions) {
  for (const partition of partitions) {
    mkdirSync(join(root, partition), { recursive: true });
    writeFileSync(join(root, partition, 'part-0.csv'), `id,note\n1,${'x'.repeat(89)}\n`);
  }
  return root;
}

export function shellTemplate(name, script, ...args) {
  return { jobType: 'shell', name, executable: '/bin/sh', arguments: ['-c', script, 'sh', ...args] };
}
