import { basename, join } from 'node:path';
import { invalid } from '../../model/errors.js';
import { contains, objectSchemeOf, parseLocation } from '../../model/location.js';
import { packageRoot } from '../../support/package-root.js';
import { percentDecoded } from '../../support/text.js';

/** Where a job's file comes from. `name` is what it is called in the staging directory. */
export type Source = { readonly name: string } & (
  | { readonly kind: 'local'; readonly path: string }
  | { readonly kind: 'http'; readonly url: URL }
  | { readonly kind: 'object'; readonly location: string }
);

const ASSETS = join(packageRoot, 'assets');

export function schemeOf(reference: string): string | undefined {
  return /^([a-z][a-z0-9+.-]*):/i.exec(reference)?.[1]?.toLowerCase();
}

function nameOf(path: string): string {
  const name = basename(path);
  if (path.endsWith('/') || ['', '.', '..'].includes(name) || name.includes('\0')) {
    throw invalid('it does not end in a file name');
  }
  return name;
}

function local(path: string): Source {
  return { kind: 'local', path, name: nameOf(path) };
}

/** Throws with a message that follows "cannot be used: ". */
export function parseSource(reference: string): Source {
  if (reference.startsWith('/')) return local(reference);
  const scheme = schemeOf(reference);
  if (scheme === undefined) throw invalid('a local file needs an absolute path');
  if (scheme === 'builtin') {
    const path = join(ASSETS, reference.slice('builtin:'.length));
    if (!contains(ASSETS, path)) throw invalid('it is not a file of this release');
    return local(path);
  }
  if (scheme === 'http' || scheme === 'https') {
    if (!URL.canParse(reference)) throw invalid('it is not a valid URL');
    const url = new URL(reference);
    return { kind: 'http', url, name: nameOf(percentDecoded(url.pathname)) };
  }
  if (scheme !== 'file' && !objectSchemeOf(reference)) {
    throw invalid(`the scheme '${scheme}' is unknown. Use an absolute path, file, http, https, s3, abfss or gs`);
  }
  const parsed = parseLocation(reference);
  return parsed.scheme === 'file'
    ? local(percentDecoded(parsed.path))
    : { kind: 'object', location: reference, name: nameOf(parsed.key) };
}
