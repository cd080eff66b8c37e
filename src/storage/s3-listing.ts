import type { ListObjectsV2CommandOutput } from '@aws-sdk/client-s3';
import type { Listing, Page, PageAnswer, PageCursor } from './object-listing.js';
import type { S3Connection } from './s3-connection.js';

/** Refuses an answer that only looks like a whole page, since a missing key can cost a partition or a file. */
function readPage(output: ListObjectsV2CommandOutput): PageAnswer {
  const { Contents = [], CommonPrefixes = [], IsTruncated, KeyCount = 0 } = output;
  if (IsTruncated === undefined) throw new Error('the answer is not a listing');
  if (IsTruncated && !output.NextContinuationToken) throw new Error('the listing is cut short, with no way to go on');
  if (KeyCount > Contents.length + CommonPrefixes.length) throw new Error('the listing lacks keys that it counted');
  const keyOf = (text = ''): string =>
    output.EncodingType === 'url' ? decodeURIComponent(text.replaceAll('+', ' ')) : text;
  return {
    objects: Contents.map(({ Key, Size, LastModified }) => ({
      key: keyOf(Key),
      size: Size,
      modifiedAt: LastModified?.getTime(),
    })),
    directories: CommonPrefixes.map(({ Prefix }) => keyOf(Prefix)),
    nextToken: IsTruncated ? output.NextContinuationToken : undefined,
  };
}

export function listPage(connection: S3Connection, listing: Listing, cursor: PageCursor): Promise<Page> {
  const input = {
    Bucket: listing.bucket,
    Prefix: listing.prefix,
    Delimiter: listing.delimiter,
    ContinuationToken: cursor.token,
    MaxKeys: cursor.pageSize,
    // XML cannot carry every character of a key.
    EncodingType: 'url',
  } as const;
  return connection.request(listing, async (client, options) =>
    cursor.advance(readPage(await client.listObjectsV2(input, options))),
  );
}
