// A Thrift client that encodes before a call and decodes after it, so that a benchmark times the server.
import { once } from 'node:events';
import { connect as openSocket } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';
import { defer, tempFolder } from '../support.js';

/** Where a reply has the number of its one field: 0 for a result, and higher for an exception. */
const FIELD_NUMBER = 1;

/** The codec is not among the package's exports, so it is built from the source. */
async function loadCodec() {
  const modules = ['channel', 'encode', 'decode', 'table-methods', 'partition-methods', '../formats/hive/storage'];
  const contents = modules.map((name) => `export * from './${name}.ts';`).join('\n');
  const resolveDir = fileURLToPath(new URL('../../src/thrift', import.meta.url));
  const outfile = join(await tempFolder(), 'codec.mjs');
  await build({ stdin: { contents, resolveDir }, bundle: true, format: 'esm', platform: 'node', outfile });
  return import(pathToFileURL(outfile));
}

export async function loadClient() {
  const codec = await loadCodec();
  const methods = { ...codec.tableMethods, ...codec.partitionMethods };

  async function connect(uri) {
    const socket = openSocket({ host: '127.0.0.1', port: new URL(uri).port, noDelay: true });
    defer(() => socket.destroy());
    await once(socket, 'connect');
    const channel = new codec.Channel(socket, { bytes: 2 ** 30, values: Infinity });
    const prepare = (name, args) => {
      const request = codec.encodeMessage(codec.MESSAGE.call, name, 1, methods[name].args, args);
      let reply;
      const decoded = () => codec.decode(methods[name].reply, reply.bytes, name, reply.end);
      return {
        async send() {
          channel.send(request);
          reply = await channel.receive();
          const { kind, bytes, end } = reply;
          const failed =
            kind !== codec.MESSAGE.reply || (bytes[end] !== 0 && bytes.readInt16BE(end + FIELD_NUMBER) !== 0);
          if (failed) throw new Error(`${name} failed: ${bytes.toString('utf8', end + 7, end + 500)}`);
        },
        result: () => decoded().success,
      };
    };
    return { prepare, call: (name, args) => prepare(name, args).send() };
  }
  return { connect, parquet: codec.storageOf(codec.CLASSES.parquet) };
}
