import { DuckDBInstance } from '@duckdb/node-api';

const OFFLINE = { autoinstall_known_extensions: 'false', autoload_known_extensions: 'false', threads: '1' };
let instance: Promise<DuckDBInstance> | undefined;

/** Runs a query in DuckDB, which downloads nothing. A BIGINT comes back as a number, and a date or time as text. */
export async function rowsOf(query) {
  instance ??= DuckDBInstance.create(':memory:', OFFLINE);
  const connection = await (await instance).connect();
  try {
    const rows = (await connection.runAndReadAll(query)).getRowObjectsJS();
    return JSON.parse(JSON.stringify(rows, (_, value) => (typeof value === 'bigint' ? Number(value) : value)));
  } finally {
    connection.closeSync();
  }
}
