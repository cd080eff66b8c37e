import type { BlobItem, BlobPrefix } from '@azure/storage-blob';
import type { Listing, Page, PageAnswer, PageCursor } from '../object-listing.js';
import type { AzureConnection } from './azure-connection.js';

interface Answer {
  readonly containerName?: string;
  readonly continuationToken?: string;
  readonly segment: { readonly blobItems: BlobItem[]; readonly blobPrefixes?: BlobPrefix[] };
  readonly _response: { readonly bodyAsText: string };
}

/**
 * The Blob service shows a directory of a hierarchical account as an empty blob with this mark, and no slash in its
 * name. Hadoop and fsspec make such blobs in flat accounts too.
 */
export function isDirectory(metadata: Record<string, string> | undefined, size: number | undefined): boolean {
  const isMark = ([key, value]: [string, string]): boolean => /^hdi_isfolder=true$/i.test(`${key}=${value}`);
  return size === 0 && Object.entries(metadata ?? {}).some(isMark);
}

/** The SDK leaves a reference such as `&#xD;` in a name, where it looks the same as a name that holds that text. */
function nameReader(xml: string): (name: string) => string {
  if (!xml.includes('&#')) return (name) => name;
  if (/&amp;#|%26%23/.test(xml)) throw new Error('the listing holds names with &# that can be read in two ways');
  return (name) => name.replace(/&#(x[\da-fA-F]+|\d+);/g, (_, code) => String.fromCodePoint(Number(`0${code}`)));
}

function readPage(answer: Answer | undefined): PageAnswer {
  if (answer?.containerName === undefined) throw new Error('the answer is not a listing');
  const { blobItems, blobPrefixes = [] } = answer.segment;
  const keyOf = nameReader(answer._response.bodyAsText);
  const isFile = ({ name, metadata, properties }: BlobItem): boolean =>
    name.endsWith('/') || !isDirectory(metadata, properties.contentLength);
  return {
    objects: blobItems.filter(isFile).map(({ name, properties }) => ({
      key: keyOf(name),
      size: properties.contentLength,
      modifiedAt: properties.lastModified?.getTime(),
    })),
    directories: [...blobPrefixes, ...blobItems.filter((item) => !isFile(item))].map(({ name }) => keyOf(name)),
    nextToken: answer.continuationToken,
  };
}

export function listPage(connection: AzureConnection, listing: Listing, cursor: PageCursor): Promise<Page> {
  return connection.request(listing, async (container, options) => {
    const query = { ...options, prefix: listing.prefix, includeMetadata: true };
    const blobs = listing.delimiter
      ? container.listBlobsByHierarchy(listing.delimiter, query)
      : container.listBlobsFlat(query);
    const pages = blobs.byPage({ continuationToken: cursor.token, maxPageSize: cursor.pageSize });
    const { value } = await pages.next().catch((error: unknown) => {
      // The SDK trips over an answer that has no list of blobs, such as a proxy's web page.
      throw error instanceof TypeError ? new Error('the answer is not a listing') : error;
    });
    return cursor.advance(readPage(value));
  });
}
