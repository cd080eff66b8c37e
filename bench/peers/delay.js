// Passes connections on to a port of this machine, and holds each reply for a millisecond. Argument: the port.
import { connect, createServer } from 'node:net';

const server = createServer({ noDelay: true }, (near) => {
  const far = connect({ host: '127.0.0.1', port: Number(process.argv[2]), noDelay: true });
  near.on('error', () => far.destroy()).pipe(far);
  far.on('data', (chunk) => setTimeout(() => near.write(chunk), 1));
  far.on('error', () => {}).on('close', () => setTimeout(() => near.end(), 1));
});
server.listen(0, '127.0.0.1', () => console.log(`http://127.0.0.1:${server.address().port}`));
