"""Prints what PyIceberg and DuckDB read of default.t. Arguments: a URI, a scratch folder, and filters as JSON."""

import json
import os
import sys
from datetime import datetime

import duckdb
from duckdb_extensions import import_extension
from pyiceberg.catalog.rest import RestCatalog

uri, scratch, filters = sys.argv[1], sys.argv[2], json.loads(sys.argv[3])
endpoint, key, secret = (os.environ[name] for name in ("S3_ENDPOINT", "S3_KEY", "S3_SECRET"))

s3 = {"s3.endpoint": endpoint, "s3.access-key-id": key, "s3.secret-access-key": secret, "s3.region": "us-east-1"}
table = RestCatalog("main", uri=uri, **s3).load_table("default.t")

connection = duckdb.connect(config={"extension_directory": scratch, "autoinstall_known_extensions": False})
for name in ("httpfs", "avro", "iceberg"):
    import_extension(name, con=connection)
    connection.load_extension(name)
host = endpoint.removeprefix("http://")
connection.execute(f"set s3_endpoint = '{host}'")
connection.execute(
    f"create secret (type s3, key_id '{key}', secret '{secret}', endpoint '{host}', url_style 'path', use_ssl false)"
)
connection.execute(
    f"attach 'main' as lake (type iceberg, endpoint '{uri}', authorization_type 'none', access_delegation_mode 'none')"
)


def plain(value):
    if isinstance(value, datetime):
        return int(value.timestamp())
    return value if value is None or isinstance(value, (int, float, list, dict)) else str(value)


def rows(read):
    try:
        return sorted([plain(value) for value in row.values()] for row in read().to_pylist())
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def query(where):
    return connection.execute(f"select * from lake.default.t where {where}").to_arrow_table()


found = {
    "pyiceberg": {where: rows(lambda: table.scan(where).to_arrow()) for where in filters},
    "duckdb": {where: rows(lambda: query(where)) for where in filters},
    "planned": {where: len(list(table.scan(where).plan_files())) for where in filters},
}
print(json.dumps(found))
