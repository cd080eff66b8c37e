"""Usage: vended.py URL WRITER_TOKEN READER_TOKEN   Writes and reads default.orders with no S3 keys of its own."""
import json
import sys

import pyarrow as pa
from connection import connect, error_of, read, write

url, writer, reader = sys.argv[1:]
rows = pa.table({"id": [1, 2], "k": ["a", "b"]})


def table(token):
    return connect(url, token, own_keys=False).get_table("default.orders")


write(connect(url, writer).get_table("default.orders"), rows.slice(0, 1))
write(table(writer), pa.table({"id": [3], "k": ["a"]}))
empty = connect(url, writer, own_keys=False).get_table("default.empty")
before = read(empty)
write(empty, rows.slice(1))
print(json.dumps({
    "empty": [before, read(empty)],
    "read": read(table(reader)),
    "reader writes": str(error_of(lambda: write(table(reader), rows.slice(0, 1)))),
    "new directory": str(error_of(lambda: write(table(writer), rows.slice(1)))),
    "no token": type(error_of(lambda: table("wrong"))).__name__,
}))
