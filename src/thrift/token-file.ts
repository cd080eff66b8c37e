// Our tokens in the form of Hive's delegation tokens, with which Spark signs in without Kerberos.
import type { Credentials } from './sasl.js';

const KIND = 'HIVE_DELEGATION_TOKEN';
const ID_LENGTH = 12;

/** Hadoop writes a length of up to 127 as one byte. */
function withLength(value: string | Buffer): Buffer {
  const bytes = Buffer.from(value);
  if (bytes.length > 127) throw new Error('A part of a token file is too long');
  return Buffer.concat([Buffer.from([bytes.length]), bytes]);
}

/** A version, the owner, and six empty fields. Hadoop reads it for its logs, so the token's id stands as the owner. */
function identifierOf(token: string): Buffer {
  const id = token.split('_')[1] ?? '';
  return Buffer.concat([Buffer.alloc(1), withLength(id), Buffer.alloc(6)]);
}

/** What a client that holds the file signs in with. */
export function credentialsOf(token: string): Credentials {
  return { user: identifierOf(token).toString('base64'), password: Buffer.from(token).toString('base64') };
}

export function tokenIdOf(user: string): string | undefined {
  const id = Buffer.from(user, 'base64').toString('latin1', 2, 2 + ID_LENGTH);
  return /^[0-9a-f]+$/.test(id) ? id : undefined;
}

/** Hadoop's file of credentials: its mark and version, one token under a name and for no particular service, and no keys. */
export function tokenFile(token: string): Buffer {
  const parts = ['lakewarden', identifierOf(token), token, KIND, ''].map(withLength);
  return Buffer.concat([Buffer.from('HDTS\x00\x01'), ...parts, Buffer.alloc(1)]);
}
