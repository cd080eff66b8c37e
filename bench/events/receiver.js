// The cheapest receiver of webhooks, so that what is measured is the sender. It answers each request with a 204.
import { createServer } from 'node:net';

const server = createServer({ noDelay: true }, (socket) => {
  let pending = '';
  socket.on('error', () => {});
  socket.setEncoding('latin1').on('data', (text) => {
    pending += text;
    const headEnd = pending.indexOf('\r\n\r\n');
    if (headEnd < 0 || pending.length < headEnd + 4 + Number(/content-length: (\d+)/i.exec(pending)[1])) return;
    pending = '';
    socket.write('HTTP/1.1 204 No Content\r\n\r\n');
  });
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
