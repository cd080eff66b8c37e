import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { invalid } from '../../model/errors.js';
import { isLocation, objectSchemeOf } from '../../model/location.js';
import { percentDecoded } from '../../support/text.js';
import type { SourceCatalog } from './source.js';

/** Another catalog, as the user named it. */
export interface Address {
  /** Without credentials, so fit to print and to store. */
  readonly label: string;
  /** Takes the passwords out of a message that a driver or the source wrote. */
  mask(text: string): string;
  open(): Promise<SourceCatalog>;
}

const KINDS =
  'a folder, or starts with s3://, abfss://, gs://, thrift://, glue://, http://, https://, sqlite:/// or postgres://';

function withOption(label: string, url: URL, option: string): string {
  const value = url.searchParams.get(option);
  return value ? `${label}?${option}=${encodeURIComponent(value)}` : label;
}

/** SQLAlchemy, and so PyIceberg, writes a relative path after three slashes and an absolute one after four. */
function sqlitePath(url: URL): string {
  const path = percentDecoded(url.pathname);
  if (path.startsWith('//') || !path.startsWith('/')) return resolve(path);
  return existsSync(path.slice(1)) || !existsSync(path) ? resolve(path.slice(1)) : path;
}

/** Undefined for a folder or a prefix of an object store. No error repeats the text, which may hold a password. */
export function parseAddress(text: string, token: string | undefined): Address | undefined {
  const scheme = /^(?:jdbc:)?([a-z][a-z0-9]*)(?:\+\w+)?:(?=\/|(?<=sqlite:))/i.exec(text);
  const kind = scheme?.[1]?.toLowerCase();
  if (!scheme || kind === 'file') return undefined;
  if (objectSchemeOf(text)) {
    // A valid Azure location has an @ after its container, but no signature after a ?.
    if (!(isLocation(text) ? /[?&]sig=/ : /^[^/]*\/\/[^/]*[:@]/).test(text)) return undefined;
    throw invalid('A prefix takes no credentials, since the server reads it with its own');
  }
  const spelled = `${kind}:${text.slice(scheme[0].length)}`;
  const url = URL.canParse(spelled) ? new URL(spelled) : undefined;
  // With a bare / or # in a password, the rest of it would pass for the path.
  if (!url || (kind !== 'sqlite' && `${url.pathname}${url.hash}`.includes('@')) || /^[^=]*@/.test(url.search)) {
    throw invalid('The source is not a valid URL. In a password, write / as %2F, # as %23, ? as %3F and @ as %40');
  }
  const [user, password] = [percentDecoded(url.username), percentDecoded(url.password)];
  const inQuery = [...url.searchParams].flatMap(([key, value]) =>
    /pass|secret|token|credential/i.test(key) ? value : [],
  );
  const secrets = [url.password, password, token ?? '', ...inQuery].filter(Boolean);
  const mask = (message: string): string => secrets.reduce((rest, secret) => rest.replaceAll(secret, '***'), message);
  const place = `${url.host}${url.pathname.replace(/\/+$/, '')}`;
  const catalog = url.searchParams.get('catalog') ?? undefined;
  const address = (label: string, open: (label: string) => Promise<SourceCatalog>): Address => ({
    label,
    mask,
    open: () => open(label),
  });

  switch (kind) {
    case 'thrift':
      return address(`thrift://${url.hostname}:${url.port || 9083}`, async (label) =>
        (await import('./metastore.js')).openMetastore(label),
      );
    case 'glue':
      if (!url.hostname) throw invalid("Name Glue's region, as in glue://eu-west-1 or glue://eu-west-1/ACCOUNT");
      return address(`glue://${place}`, async (label) =>
        (await import('./glue.js')).openGlue(label, url.hostname, url.pathname.replaceAll('/', '') || undefined),
      );
    case 'http':
    case 'https':
      return address(withOption(`${kind}://${place}`, url, 'warehouse'), async () =>
        (await import('./rest.js')).openRest(`${kind}://${place}`, url.searchParams, { user, password, token }),
      );
    case 'sqlite': {
      const path = sqlitePath(url);
      return address(withOption(`sqlite:///${path.replace(/[%@?#]/g, encodeURIComponent)}`, url, 'catalog'), async () =>
        (await import('./sql.js')).openSqlite(path, catalog),
      );
    }
    case 'postgres':
    case 'postgresql':
      return address(withOption(`postgres://${place}`, url, 'catalog'), async () =>
        (await import('./sql.js')).openPostgres(url, catalog),
      );
    default:
      throw invalid(`Cannot import from ${kind}://. A source is ${KINDS}`);
  }
}
