"""Usage: duckdb_endpoint.py PROXY WAY...   Writes and reads a table with DuckDB's own S3 keys, given in each way."""

import json
import os
import sys

import clients

proxy, *chosen = sys.argv[1:]
key, secret = os.environ["TEST_S3_ACCESS_KEY"], os.environ["TEST_S3_SECRET_KEY"]
minio = os.environ["TEST_S3_ENDPOINT"].removeprefix("http://")
own_secret = f"create secret (type s3, key_id '{key}', secret '{secret}', endpoint '{minio}', url_style 'path', use_ssl false)"
keys_alone = f"set s3_access_key_id = '{key}'; set s3_secret_access_key = '{secret}'"
ways = {
    "keys alone": (keys_alone, ""),
    "keys and endpoint": (f"{keys_alone}; set s3_endpoint = '{minio}'; set s3_url_style = 'path'; set s3_use_ssl = false", ""),
    "own secret": (own_secret, ""),
    "own secret, no delegation": (own_secret, ", access_delegation_mode 'none'"),
}

results = {}
for number, way in enumerate(chosen):
    keys, options = ways[way]
    duck = clients.duckdb("lake", f"set http_proxy = '{proxy}'", "set http_retries = 0", keys, options=options)
    duck.execute(f"create table lake.db.t{number} as select 1 as id")
    results[way] = duck.execute(f"select id from lake.db.t{number}").fetchall()
print(json.dumps(results))
