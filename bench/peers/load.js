// An HTTP client that only finds where replies end, since fetch would be slower than the servers that it measures.
import { connect } from 'node:net';

const LAST_CHUNK = '\r\n0\r\n\r\n';
const MAX_HEAD = 1024;
const REPLY_TIME_LIMIT = 30_000;

function encode(host, { path, body, token }) {
  const head = `${path} HTTP/1.1\r\nHost: ${host}\r\n${token ? `Authorization: Bearer ${token}\r\n` : ''}`;
  if (body === undefined) return `GET ${head}\r\n`;
  return `POST ${head}Content-Type: application/json\r\nContent-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`;
}

/** Returns a function that takes the bytes of one reply, and gives its first ones once it is complete. */
function replyReader() {
  let start = '';
  let tail = '';
  let received = 0;
  return (size, buffer) => {
    received += size;
    if (start.length < MAX_HEAD) start += buffer.toString('latin1', 0, Math.min(size, MAX_HEAD));
    const headEnd = start.indexOf('\r\n\r\n');
    if (headEnd < 0) return undefined;
    const length = /\r\ncontent-length: (\d+)/i.exec(start)?.[1];
    if (length) return received >= headEnd + 4 + Number(length) ? start : undefined;
    // JSON holds no line break of this kind, so chunks need no decoding.
    tail = tail.slice(-LAST_CHUNK.length) + buffer.toString('latin1', Math.max(0, size - LAST_CHUNK.length), size);
    return tail.endsWith(LAST_CHUNK) ? start : undefined;
  };
}

/** One request at a time on one connection, until the run is over or until the connection breaks. */
function drive(target, user, isOver, { latencies, failures }) {
  let read;
  let sentAt;
  let done = false;
  let cause = 'The server closed the connection';
  const send = () => {
    done = isOver();
    if (done) return void socket.destroy();
    const request = encode(target.host, user.request());
    read = replyReader();
    sentAt = performance.now();
    socket.write(request);
  };
  const callback = (size, buffer) => {
    const reply = read(size, buffer);
    if (!reply) return;
    if (reply.startsWith('HTTP/1.1 200')) {
      latencies.push(performance.now() - sentAt);
      user.succeeded?.();
    } else failures.push(reply);
    send();
  };
  const onread = { buffer: Buffer.allocUnsafe(2 ** 20), callback };
  const socket = connect({ host: target.hostname, port: target.port, noDelay: true, onread }, send);
  socket.setTimeout(REPLY_TIME_LIMIT, () => socket.destroy(new Error('The server did not answer')));
  socket.on('error', (error) => {
    cause = error.message;
  });
  return new Promise((resolve) => socket.on('close', resolve)).then(() => done || failures.push(cause));
}

/**
 * Gives each user a connection. `user.request()` returns a path, a body if it is a POST, and perhaps a token. Only
 * a 200 counts towards `rate` and `latencies`, and calls `user.succeeded`. `failures` describes every other outcome.
 */
export async function applyLoad(url, users, milliseconds, atMost = Infinity) {
  const result = { latencies: [], failures: [] };
  const start = performance.now();
  const isOver = () => performance.now() - start > milliseconds || result.latencies.length >= atMost;
  await Promise.all(users.map((user) => drive(new URL(url), user, isOver, result)));
  return { ...result, rate: (result.latencies.length * 1000) / (performance.now() - start) };
}
