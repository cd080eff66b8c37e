import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { jars } from '../../support/interop.js';

/** Compiles and runs a Java file of this folder, and returns the lines that it prints. */
export async function runJava(file, properties = {}) {
  const flags = Object.entries(properties).map(([key, value]) => `-D${key}=${value}`);
  const source = fileURLToPath(new URL(file, import.meta.url));
  const args = ['-cp', jars('iceberg-kit').join(':'), ...flags, source];
  const { stdout } = await promisify(execFile)('java', args, { maxBuffer: 2 ** 28, timeout: 590_000 });
  return stdout.trim().split('\n');
}
