// Code that reads one table from each engine. It never holds the user's token.
import type { HivePort } from '../../src/client/endpoints/access.js';
import type { TableReply } from '../../src/client/endpoints/catalog.js';
import { isFileFormat, VALUE_ONLY_PROPERTY } from '../../src/formats/hive/scheme.js';
import {
  containerName,
  formatName,
  identifierOf,
  parseName,
  quote,
  type TableIdentifier,
} from '../../src/model/names.js';
import { isTrue } from '../../src/model/properties.js';
import { joinLevels } from '../../src/protocols/levels.js';
import { commandLine, shortName, sqlText } from './format.js';

export interface Snippet {
  readonly engine: string;
  readonly code: string;
}

export interface Server {
  readonly url: string;
  readonly authentication: boolean;
  readonly hive?: HivePort;
}

interface Subject extends TableIdentifier, Server {
  readonly entry: TableReply;
  readonly warehouse: string;
  /** The schema's levels and the table. */
  readonly path: readonly string[];
}

type Line = string | false;

const PYTHON_TOKEN = 'os.environ["LAKEWARDEN_TOKEN"]';
/** A JSON string is a string in Python and JavaScript too. */
const text = (value: string): string => JSON.stringify(value);
const list = (values: readonly string[]): string => values.map(text).join(', ');
const isPlain = (word: string): boolean => /^[a-z_]\w*$/i.test(word);

function snippet(engine: string, ...lines: Line[]): Snippet {
  return { engine, code: lines.filter((line) => line !== false).join('\n') };
}

function iceberg({ url, authentication, warehouse, path, schema, table, entry }: Subject): Snippet[] {
  const uri = `${url}/iceberg`;
  const setting = (key: string, value: string): string => `    .config("spark.sql.catalog.lake${key}", ${value})`;
  const sparkName = path.map((part) => (isPlain(part) ? part : quote(part))).join('.');
  const spark = snippet(
    'Spark',
    '# Needs iceberg-spark-runtime, and iceberg-aws-bundle for S3',
    authentication && 'import os',
    'from pyspark.sql import SparkSession',
    '',
    'spark = (',
    '    SparkSession.builder',
    setting('', '"org.apache.iceberg.spark.SparkCatalog"'),
    setting('.type', '"rest"'),
    setting('.uri', text(uri)),
    setting('.warehouse', text(warehouse)),
    authentication && setting('.token', PYTHON_TOKEN),
    authentication && setting('.header.X-Iceberg-Access-Delegation', '"vended-credentials"'),
    '    .getOrCreate()',
    ')',
    `spark.table(${text(`lake.${sparkName}`)}).show()`,
  );
  if (entry.kind === 'view') return [spark];
  const duckName = [schema.join('.'), table].map((part) => `"${part.replaceAll('"', '""')}"`).join('.');
  const access = authentication ? "TOKEN 'YOUR_TOKEN'" : "AUTHORIZATION_TYPE 'none'";
  return [
    snippet(
      'PyIceberg',
      authentication && 'import os',
      'from pyiceberg.catalog import load_catalog',
      '',
      `catalog = load_catalog("lake", type="rest", uri=${text(uri)}, warehouse=${text(warehouse)}${authentication ? `, token=${PYTHON_TOKEN}` : ''})`,
      `print(catalog.load_table((${list(path)})).scan(limit=10).to_arrow())`,
    ),
    spark,
    snippet(
      'DuckDB',
      `ATTACH ${sqlText(warehouse)} AS lake (TYPE iceberg, ENDPOINT ${sqlText(uri)}, ${access});`,
      `SELECT * FROM lake.${duckName} LIMIT 10;`,
    ),
  ];
}

function lance({ url, authentication, catalog, path }: Subject): Snippet[] {
  const uri = text(`${url}/lance`);
  const id = [catalog, ...path];
  return [
    snippet(
      'Lance for Python',
      `import lance, lance_namespace${authentication ? ', os' : ''}`,
      '',
      `namespace = lance_namespace.connect("rest", {"uri": ${uri}${authentication ? `, "header.Authorization": "Bearer " + ${PYTHON_TOKEN}` : ''}})`,
      `print(lance.dataset(namespace_client=namespace, table_id=[${list(id)}]).head(10))`,
    ),
    snippet(
      'LanceDB for Node',
      'import { connectNamespace } from "@lancedb/lancedb";',
      '',
      `const db = await connectNamespace("rest", { uri: ${uri}${authentication ? ', headers: { Authorization: "Bearer " + process.env.LAKEWARDEN_TOKEN }' : ''} });`,
      `const table = await db.openTable(${list(id.slice(-1))}, [${list(id.slice(0, -1))}]);`,
      'console.log(await table.countRows());',
    ),
  ];
}

/** What pypaimon gets wrong in a format, whatever the catalog tells it. */
const PAIMON_WARNINGS = new Map([
  [
    'csv',
    [
      "# Warning: pypaimon ignores the table's types in CSV and guesses, so the text 01234 becomes 1234.",
      '# It expects commas and a header, and passes over a file that it cannot parse. Prefer DuckDB.',
    ],
  ],
  ['json', ["# Warning: pypaimon ignores the table's types in JSON, and takes them from each file. Prefer DuckDB."]],
]);

function paimon({ url, authentication, metalake, catalog, schema, table, entry }: Subject): Snippet {
  return snippet(
    'PyPaimon',
    ...(PAIMON_WARNINGS.get(entry.format) ?? []),
    authentication && 'import os',
    'import time',
    'from pypaimon import CatalogFactory',
    'from pypaimon.common.identifier import Identifier',
    '',
    'catalog = CatalogFactory.create({',
    '    "metastore": "rest",',
    `    "uri": ${text(`${url}/paimon`)},`,
    `    "warehouse": ${text(formatName(containerName([metalake, catalog])))},`,
    '    "token.provider": "bear",',
    `    "token": ${authentication ? PYTHON_TOKEN : '"unused"'},`,
    '})',
    `reading = catalog.get_table(Identifier(${list([joinLevels(schema), table])})).new_read_builder()`,
    'print(reading.new_read().to_arrow(reading.new_scan().plan().splits()))',
    'time.sleep(0.5)  # PyArrow can abort a process that exits right after a read',
  );
}

/** Spark goes to the files, and not through the catalog. So does DuckDB, whose query the server writes. */
function byPath({ entry: { format, location, partitionedBy, properties } }: Subject): Snippet[] {
  const path = location.replace(/^file:\/*/, '/').replace(/\/+$/, '');
  const header = isTrue(properties['csv.include-header']);
  const delimiter = properties['csv.field-delimiter'] ?? ',';
  // Folders that are named by value alone do not say their keys.
  const unkeyed = partitionedBy.length > 0 && isTrue(properties[VALUE_ONLY_PROPERTY]);
  const sparkOptions =
    (format === 'csv' ? `, header=${header ? 'True' : 'False'}, sep=${text(delimiter)}` : '') +
    (unkeyed ? ', recursiveFileLookup=True' : '');
  const spark = snippet(
    'Spark',
    isFileFormat(format)
      ? "# Reads every file in the folder directly, without the catalog's types"
      : '# Reads the files directly',
    format === 'csv' &&
      Number(properties['csv.skip-lines']) > 0 &&
      '# Spark cannot skip the lines above the header, so this misreads the files. Use the DuckDB query',
    isFileFormat(format) &&
      partitionedBy.length > 0 &&
      !unkeyed &&
      'spark.conf.set("spark.sql.sources.partitionColumnTypeInference.enabled", "false")  # keeps 01234 as text',
    `spark.read.load(${text(path.replace(/^s3:/, 's3a:'))}, format=${text(format)}${sparkOptions}).show()`,
  );
  return [spark];
}

/** Through the Hive Metastore, if it serves the table's catalog. An Iceberg table is better reached by REST. */
function byName({ url, hive, metalake, catalog, schema, table, entry }: Subject): Snippet[] {
  const served = hive?.catalog === formatName(containerName([metalake, catalog]));
  if (!hive || !served || ['iceberg', 'lance'].includes(entry.format)) return [];
  const setting = (key: string, value: string): string =>
    `    .config("spark.hadoop.hive.metastore.${key}", ${text(value)})`;
  const name = [joinLevels(schema), table].map((part) => (isPlain(part) ? part : quote(part))).join('.');
  return [
    snippet(
      'Spark by name',
      hive.needsSignIn &&
        '# Set HADOOP_TOKEN_FILE_LOCATION to a file from: lakewarden token create USER --hive-file FILE',
      'from pyspark.sql import SparkSession',
      '',
      'spark = (',
      '    SparkSession.builder',
      setting('uris', `thrift://${new URL(url).hostname}:${hive.port}`),
      hive.needsSignIn && setting('sasl.enabled', 'true'),
      hive.needsTls && setting('use.SSL', 'true'),
      hive.needsTls && setting('truststore.path', 'YOUR_TRUSTSTORE'),
      hive.needsTls && setting('truststore.password', 'YOUR_PASSWORD'),
      '    .enableHiveSupport()',
      '    .getOrCreate()',
      ')',
      `spark.sql(${text(`SELECT * FROM ${name} LIMIT 10`)}).show()`,
    ),
  ];
}

function gravitino({ url, authentication, metalake, catalog, schema, table }: Subject): Snippet {
  const headers = authentication ? `, request_headers={"Authorization": "Bearer " + ${PYTHON_TOKEN}}` : '';
  return snippet(
    'Gravitino client',
    authentication && 'import os',
    'from gravitino import GravitinoClient, NameIdentifier',
    '',
    `client = GravitinoClient(${list([url, metalake])}${headers})`,
    `tables = client.load_catalog(${text(catalog)}).as_table_catalog()`,
    `print(tables.load_table(NameIdentifier.of(${list([joinLevels(schema), table])})).properties())`,
  );
}

export function snippetsOf(entry: TableReply, server: Server): Snippet[] {
  const id = identifierOf(parseName('table', entry.name));
  const warehouse = shortName(formatName(containerName([id.metalake, id.catalog])));
  const subject = { ...id, ...server, entry, warehouse, path: [...id.schema, id.table] };
  const readers = new Map<string, (subject: Subject) => Snippet[]>([
    ['iceberg', iceberg],
    ['lance', lance],
    // Only its serde knows how to read the files.
    ['hive', () => []],
  ]);
  return [
    ...byName(subject),
    ...(readers.get(entry.format) ?? byPath)(subject),
    ...(isFileFormat(entry.format) ? [paimon(subject)] : []),
    ...(entry.kind === 'table' ? [gravitino(subject)] : []),
    snippet(
      'Command line',
      `export LAKEWARDEN_URL=${commandLine([server.url])}`,
      `lakewarden table show ${commandLine([entry.name])}`,
    ),
  ];
}
