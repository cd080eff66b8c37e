import { createHash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { unavailable } from '../../model/errors.js';
import { packageRoot } from '../../support/package-root.js';
import type { Core } from '../core.js';

/** All that is served. No path is ever taken from a request. */
const FILES = [
  { url: '/', name: 'index.html', type: 'text/html' },
  { url: '/console/app.js', name: 'app.js', type: 'text/javascript' },
  { url: '/console/app.css', name: 'app.css', type: 'text/css' },
  { url: '/console/icon.svg', name: 'icon.svg', type: 'image/svg+xml' },
];

/** The console's pages, whose addresses start with `#`. */
const PAGES = [
  '/tables',
  '/tables/*',
  '/add',
  '/import',
  '/storage',
  '/jobs',
  '/jobs/*',
  '/schedules',
  '/schedules/*',
  '/usage',
  '/activity',
  '/locks',
  '/sql',
];

const HEADERS = {
  'content-security-policy': [
    "default-src 'none'",
    "script-src 'self'",
    "style-src 'self'",
    "img-src 'self'",
    "connect-src 'self'",
    "base-uri 'none'",
    "form-action 'none'",
    "frame-ancestors 'none'",
    // The browser then refuses to read any text as HTML.
    "require-trusted-types-for 'script'",
  ].join('; '),
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-cache',
};

interface BuiltFile {
  readonly body: Buffer;
  readonly etag: string;
}

async function readBuilt(name: string): Promise<BuiltFile> {
  const body = await readFile(join(packageRoot, 'dist', 'console', name)).catch((error) => {
    throw unavailable('The console has not been built. Run npm run build', error);
  });
  return { body, etag: `"${createHash('sha256').update(body).digest('base64url')}"` };
}

export function setUpConsole({ http }: Core): void {
  for (const { url, name, type } of FILES) {
    let file: BuiltFile | undefined;
    http.app.get(url, { config: { public: true }, exposeHeadRoute: true }, async (request, reply) => {
      file ??= await readBuilt(name);
      reply.headers({ ...HEADERS, etag: file.etag });
      if (request.headers['if-none-match'] === file.etag) return reply.code(304).send();
      return reply.type(`${type}; charset=utf-8`).send(file.body);
    });
  }
  for (const page of PAGES) {
    http.app.get(page, { config: { public: true } }, async ({ url, headers }, reply) => {
      if (!headers.accept?.includes('text/html')) return reply.callNotFound();
      // Relative, since a proxy may serve the console below a path.
      const depth = url.replace(/\?.*/, '').split('/').length - 2;
      return reply.redirect(`./${'../'.repeat(depth)}#${url}`);
    });
  }
}
