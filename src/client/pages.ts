import { z } from 'zod';

export const limitField = z.int().min(1).max(10_000);
export const pageTokenField = z.string().describe('The nextPageToken of the page before');
const nextPageToken = z.string().optional().describe('Absent on the last page');

type Items<Item extends z.ZodType> = { items: z.ZodArray<Item> };

/** The reply of every route that lists. */
export function listOf<Item extends z.ZodType>(item: Item): z.ZodObject<Items<Item>> {
  return z.object({ items: z.array(item) });
}

export function pageOf<Item extends z.ZodType>(
  item: Item,
): z.ZodObject<Items<Item> & { nextPageToken: typeof nextPageToken }> {
  return z.object({ items: z.array(item), nextPageToken });
}

export interface Page<Item> {
  readonly items: readonly Item[];
  readonly nextPageToken?: string;
}

export async function allPages<Item>(
  fetchPage: (pageToken: string | undefined) => Promise<Page<Item>>,
): Promise<Item[]> {
  const items: Item[] = [];
  let pageToken: string | undefined;
  do {
    const page = await fetchPage(pageToken);
    for (const item of page.items) items.push(item);
    pageToken = page.nextPageToken;
  } while (pageToken !== undefined);
  return items;
}
