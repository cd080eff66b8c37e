import { once } from 'node:events';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

/** A server that gives the scripted answers in turn, and repeats the last. An answer is a body, or writes its own. */
export async function scriptedServer(answers) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const answer = answers[Math.min(requests.length, answers.length - 1)];
    const seen = { method: request.method, url: request.url, headers: request.headers };
    requests.push(seen);
    seen.body = await text(request);
    if (typeof answer === 'string') response.end(answer);
    else answer(response, seen);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { endpoint: `http://127.0.0.1:${server.address().port}`, requests };
}
