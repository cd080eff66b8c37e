// Signing in with a token, as Hive's clients do: SASL DIGEST-MD5 (RFC 2831), in Thrift's envelope.
import { createHash, randomBytes, timingSafeEqual } from 'node:crypto';
import { LakewardenError } from '../model/errors.js';
import type { Channel } from './channel.js';

/** The first byte of each message of a sign-in. */
export const SASL = { start: 1, ok: 2, bad: 3, error: 4, complete: 5 } as const;

export interface Credentials {
  readonly user: string;
  readonly password: string;
}

const MECHANISM = 'DIGEST-MD5';
const REALM = 'default';
const MAX_STEP_BYTES = 4096;
const FIRST_USE = '00000001';

function refused(message: string): LakewardenError {
  return new LakewardenError('unauthenticated', message);
}

function md5(...parts: (string | Buffer)[]): string {
  return parts.reduce((hash, part) => hash.update(part), createHash('md5')).digest('hex');
}

/** What a server must keep to check a sign-in. Whoever has it can sign in too. */
export function digestOf({ user, password }: Credentials): string {
  return md5(`${user}:${REALM}:${password}`);
}

/** The client's proof has the verb `AUTHENTICATE`, and the server's has none. */
function proof(digest: string, verb: string, nonce: string, clientNonce: string, uri: string): string {
  const session = md5(Buffer.from(digest, 'hex'), `:${nonce}:${clientNonce}`);
  return md5(`${session}:${nonce}:${FIRST_USE}:${clientNonce}:auth:${md5(`${verb}:${uri}`)}`);
}

function directives(text: string): Map<string, string> {
  const found = text.matchAll(/(?:^|,)\s*([\w-]+)=(?:"([^"]*)"|([^,]*))/g);
  return new Map([...found].map(([, key = '', quoted, plain = '']) => [key, quoted ?? plain]));
}

function sendStep(channel: Channel, status: number, text: string): void {
  const [head, body] = [Buffer.from([status, 0, 0, 0, 0]), Buffer.from(text)];
  head.writeUInt32BE(body.length, 1);
  channel.send([head, body]);
}

async function receiveStep(channel: Channel): Promise<string> {
  const head = await channel.take(5);
  const length = head.readUInt32BE(1);
  if (length > MAX_STEP_BYTES) throw refused(`A step of the sign-in is longer than ${MAX_STEP_BYTES} bytes`);
  const text = (await channel.take(length)).toString();
  if (head[0] === SASL.bad || head[0] === SASL.error) throw refused(text);
  return text;
}

/** The server's side. `find` gives the account that a user name stands for. A client that is refused is told why. */
export async function acceptSignIn<Account extends { readonly digest: string }>(
  channel: Channel,
  find: (user: string) => Promise<Account | undefined>,
): Promise<Account> {
  try {
    const mechanism = await receiveStep(channel);
    await receiveStep(channel);
    if (mechanism !== MECHANISM) {
      throw refused(
        `Sign in with a token file from \`lakewarden token create --hive-file\`. ${mechanism} is not supported`,
      );
    }
    const nonce = randomBytes(24).toString('base64');
    sendStep(channel, SASL.ok, `realm="${REALM}",nonce="${nonce}",qop="auth",charset=utf-8,algorithm=md5-sess`);
    const answer = directives(await receiveStep(channel));
    const account = await find(answer.get('username') ?? '');
    const expected = (verb: string): string =>
      proof(account?.digest ?? '', verb, nonce, answer.get('cnonce') ?? '', answer.get('digest-uri') ?? '');
    // Hashing both again gives them the same length, which the comparison needs.
    const [given, wanted] = [md5(answer.get('response') ?? ''), md5(expected('AUTHENTICATE'))];
    if (!timingSafeEqual(Buffer.from(given), Buffer.from(wanted)) || !account) {
      throw refused('The token is unknown, has expired, or has been revoked');
    }
    sendStep(channel, SASL.complete, `rspauth=${expected('')}`);
    channel.framed = true;
    return account;
  } catch (error) {
    sendStep(channel, SASL.bad, error instanceof LakewardenError ? error.message : 'The sign-in failed');
    throw error;
  }
}

/** The client's side. */
export async function signIn(channel: Channel, credentials: Credentials): Promise<void> {
  sendStep(channel, SASL.start, MECHANISM);
  sendStep(channel, SASL.ok, '');
  const nonce = directives(await receiveStep(channel)).get('nonce') ?? '';
  const [clientNonce, uri] = [randomBytes(24).toString('base64'), `null/${REALM}`];
  const expected = (verb: string): string => proof(digestOf(credentials), verb, nonce, clientNonce, uri);
  sendStep(
    channel,
    SASL.ok,
    `charset=utf-8,username="${credentials.user}",realm="${REALM}",nonce="${nonce}",nc=${FIRST_USE},` +
      `cnonce="${clientNonce}",digest-uri="${uri}",response=${expected('AUTHENTICATE')},qop=auth`,
  );
  if (directives(await receiveStep(channel)).get('rspauth') !== expected('')) {
    throw refused('The server could not prove that it knows the token');
  }
  channel.framed = true;
}
