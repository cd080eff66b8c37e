// The large replies. They are put together from text, since making objects and writing those out would be slow.

import type { Metadata } from '../../formats/iceberg/kinds.js';
import type { TableMetadata } from '../../formats/iceberg/metadata.js';
import { encodeTableMetadata } from '../../formats/iceberg/serialize.js';
import { withReferencedSnapshots } from '../../formats/iceberg/snapshot-updates.js';
import type { MetadataFile } from '../../iceberg/metadata-store.js';
import type { Access } from './access.js';
import type { Call } from './endpoint.js';

/** A staged table has no file yet. */
type Shown = Pick<MetadataFile<Metadata>, 'metadata' | 'text'> & Partial<MetadataFile<Metadata>>;

const lastReplies = new WeakMap<Buffer, { readonly fields: string; readonly reply: Buffer }>();
const END = Buffer.from('}');

function assemble({ metadataLocation, text }: Shown, more: object): Buffer {
  const head = `${JSON.stringify({ 'metadata-location': metadataLocation, ...more }).slice(0, -1)},"metadata":`;
  return Buffer.concat([Buffer.from(head), text, END]);
}

export function etagOf({ stamp }: Pick<MetadataFile<Metadata>, 'stamp'>): string {
  return `"${stamp}"`;
}

/** The reply to a load, create or register. */
export function loadReply(call: Call, shown: Shown, access: Access): Buffer {
  if (shown.stamp) call.reply.header('etag', etagOf({ stamp: shown.stamp }));
  const fields = JSON.stringify(access);
  const last = lastReplies.get(shown.text);
  if (last?.fields === fields) return last.reply;
  const reply = assemble(shown, access);
  lastReplies.set(shown.text, { fields, reply });
  return reply;
}

export function commitReply(call: Call, file: MetadataFile<Metadata>): Buffer {
  call.reply.header('etag', etagOf(file));
  return assemble(file, {});
}

export function listReply(namespace: readonly string[], names: readonly string[], next: string | null): Buffer {
  const opening = `{"namespace":${JSON.stringify(namespace)},"name":`;
  const identifiers =
    names.length === 0 ? '' : `${opening}${names.map((name) => JSON.stringify(name)).join(`},${opening}`)}}`;
  return Buffer.from(`{"identifiers":[${identifiers}],"next-page-token":${JSON.stringify(next)}}`);
}

const trimmed = new WeakMap<TableMetadata, Buffer>();

/** The table as `snapshots=refs` shows it. */
export function onlyReferenced(file: MetadataFile<TableMetadata>): MetadataFile<TableMetadata> {
  const text = trimmed.get(file.metadata) ?? encodeTableMetadata(withReferencedSnapshots(file.metadata), file.metadata);
  trimmed.set(file.metadata, text);
  return { ...file, text, stamp: `${file.stamp}-refs` };
}
