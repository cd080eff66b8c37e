"""Usage: write_trees.py ROOT...   Writes pyarrow's, DuckDB's, Delta's and Lance's trees below each root."""
import os
import sys

import deltalake
import lance
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from common import STRING_ROWS, TYPED_ROWS, connect
from pyarrow import fs

strings = pa.table(list(zip(*STRING_ROWS)), schema=pa.schema([("id", pa.int64()), ("k", pa.string())]))
typed = pa.table(
    list(zip(*TYPED_ROWS)),
    schema=pa.schema([("id", pa.int64()), ("note", pa.string()), ("price", pa.float64()), ("dt", pa.date32()), ("hr", pa.int32())]),
)
endpoint, access, secret = (os.environ[f"TEST_S3_{name}"] for name in ("ENDPOINT", "ACCESS_KEY", "SECRET_KEY"))
db = connect()

for root in sys.argv[1:]:
    remote = root.startswith("s3://")
    files = (
        fs.S3FileSystem(access_key=access, secret_key=secret, endpoint_override=endpoint, region="us-east-1")
        if remote
        else fs.LocalFileSystem()
    )

    def arrow(name, table, keys, format="parquet", flavor="hive"):
        path = f"{root.removeprefix('s3://')}/pyarrow/{name}"
        ds.write_dataset(table, path, filesystem=files, format=format, partitioning=keys, partitioning_flavor=flavor)

    arrow("strings", strings, ["k"])
    arrow("typed", typed, ["dt", "hr"])
    arrow("csv", typed, ["dt", "hr"], format="csv")
    arrow("value-only", typed.slice(0, 2), ["dt", "hr"], flavor=None)

    if not remote:
        os.makedirs(f"{root}/duckdb")
    db.execute(f"COPY strings TO '{root}/duckdb/strings' (FORMAT parquet, PARTITION_BY (k))")
    db.execute(f"COPY typed TO '{root}/duckdb/typed' (FORMAT parquet, PARTITION_BY (dt, hr))")
    db.execute(f"COPY typed TO '{root}/duckdb/with-keys' (FORMAT parquet, PARTITION_BY (dt, hr), WRITE_PARTITION_COLUMNS)")
    db.execute(f"COPY typed TO '{root}/duckdb/csv' (FORMAT csv, DELIMITER ';', COMPRESSION gzip, PARTITION_BY (dt, hr))")

    options = {"aws_endpoint": endpoint, "aws_access_key_id": access, "aws_secret_access_key": secret}
    options = {**options, "aws_region": "us-east-1", "allow_http": "true"} if remote else None
    deltalake.write_deltalake(f"{root}/tables/delta", typed, partition_by=["dt", "hr"], storage_options=options)
    # A checkpoint that is compressed with zstd, and is all that is left of the log's first version.
    compressed = f"{root}/tables/delta-zstd"
    deltalake.write_deltalake(compressed, typed, partition_by=["dt", "hr"], storage_options=options)
    deltalake.DeltaTable(compressed, storage_options=options).create_checkpoint()
    log = f"{compressed.removeprefix('s3://')}/_delta_log"
    checkpoint = f"{log}/{0:020}.checkpoint.parquet"
    pq.write_table(pq.read_table(checkpoint, filesystem=files), checkpoint, filesystem=files, compression="zstd")
    for name in ("_last_checkpoint", f"{0:020}.json"):
        files.delete_file(f"{log}/{name}")
    lance.write_dataset(typed, f"{root}/tables/items.lance", storage_options=options)
