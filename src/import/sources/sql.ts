// The database of Iceberg's JDBC catalog, or of PyIceberg's SQL catalog, which has the same two tables.
import { invalid, messageOf, unavailable } from '../../model/errors.js';
import { without } from '../../model/properties.js';
import { type SourceCatalog, splitComment } from './source.js';

type Row = Readonly<Record<string, string | null | undefined>>;
/** A `?` stands for a value. */
type Query = (text: string, ...values: string[]) => Promise<Row[]>;

async function chooseCatalog(query: Query, wanted: string | undefined): Promise<string> {
  const rows = await query(
    'select catalog_name from iceberg_tables union select catalog_name from iceberg_namespace_properties order by 1',
  );
  const names = rows.map((row) => row.catalog_name ?? '');
  if (wanted === undefined ? names.length <= 1 : names.includes(wanted)) return wanted ?? names[0] ?? '';
  throw invalid(`The database holds the catalogs ${names.join(', ') || '(none)'}. Choose one by adding ?catalog=NAME`);
}

async function openCatalog(run: Query, close: SourceCatalog['close'], wanted?: string): Promise<SourceCatalog> {
  const query: Query = (...args) =>
    run(...args).catch((error: unknown) => {
      throw unavailable(`Cannot read the Iceberg catalog in the database: ${messageOf(error)}`, error);
    });
  const catalog = await chooseCatalog(query, wanted).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  const inSchema = 'from iceberg_tables where catalog_name = ? and table_namespace = ?';
  return {
    async schemas() {
      const rows = await query(
        `select table_namespace as namespace from iceberg_tables where catalog_name = ?
          union select namespace from iceberg_namespace_properties where catalog_name = ?`,
        catalog,
        catalog,
      );
      return rows.map(({ namespace }) => (namespace ?? '').split('.'));
    },
    async schema(schema) {
      const text = 'select * from iceberg_namespace_properties where catalog_name = ? and namespace = ?';
      const rows = await query(text, catalog, schema.join('.'));
      const properties = Object.fromEntries(rows.map((row) => [row.property_key, row.property_value ?? '']));
      // This one only keeps an empty namespace in being.
      return splitComment(without(properties, 'exists'));
    },
    names: async (schema) =>
      (await query(`select table_name ${inSchema}`, catalog, schema.join('.'))).map((row) => row.table_name ?? ''),
    async table(schema, name) {
      // Only a database that can hold views has the column iceberg_type.
      const [row] = await query(`select * ${inSchema} and table_name = ?`, catalog, schema.join('.'), name);
      if (!row?.metadata_location) throw invalid('The source has no metadata file for it');
      return { kind: row.iceberg_type === 'VIEW' ? 'view' : 'table', metadataLocation: row.metadata_location };
    },
    close,
  };
}

export async function openSqlite(path: string, catalog: string | undefined): Promise<SourceCatalog> {
  const { default: Sqlite } = await import('better-sqlite3');
  let db: InstanceType<typeof Sqlite>;
  try {
    db = new Sqlite(path, { readonly: true, fileMustExist: true });
  } catch (error) {
    throw unavailable(`Cannot open ${path}: ${messageOf(error)}`, error);
  }
  const query: Query = async (text, ...values) => db.prepare<string[], Row>(text).all(...values);
  return openCatalog(query, () => void db.close(), catalog);
}

export async function openPostgres(given: URL, catalog: string | undefined): Promise<SourceCatalog> {
  const { default: pg } = await import('pg');
  const url = new URL(given);
  url.searchParams.delete('catalog');
  const limits = { max: 1, connectionTimeoutMillis: 10_000, query_timeout: 120_000 };
  const pool = new pg.Pool({ connectionString: url.href, ...limits });
  // An idle connection that breaks is replaced at the next query.
  pool.on('error', () => {});
  const query: Query = async (text, ...values) => {
    let count = 0;
    return (
      await pool.query<Row>(
        text.replaceAll('?', () => `$${++count}`),
        values,
      )
    ).rows;
  };
  return openCatalog(query, () => pool.end(), catalog);
}
