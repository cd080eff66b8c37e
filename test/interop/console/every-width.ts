import { join } from 'node:path';

/** Checks that a page needs no sideways scrolling, narrow and wide. With SCREENSHOTS, saves each in both colours. */
export async function atEveryWidth({ page, expectReadable }, name: string) {
  const folder = process.env.SCREENSHOTS;
  for (const width of [390, 1280]) {
    await page.setViewportSize({ width, height: 800 });
    await expectReadable();
    for (const colorScheme of folder ? ['dark', 'light'] : []) {
      await page.emulateMedia({ colorScheme });
      await page.screenshot({ path: join(folder, `${name}-${width}-${colorScheme}.png`), fullPage: true });
    }
  }
}

export const longName = (start: string) => `${start}_`.padEnd(70, 'orders_by_region_');
