"""PyIceberg as a table that borrows a file. Arguments: a URI, and `add FILE` or `read-and-delete`."""

import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.rest import RestCatalog

uri, action, *arguments = sys.argv[1:]
catalog = RestCatalog("main", uri=uri)

if action == "add":
    rows = pa.table({"id": [1, 2, 3]})
    pq.write_table(rows, arguments[0])
    catalog.create_table("default.borrower", rows.schema).add_files([f"file://{arguments[0]}"])
else:
    table = catalog.load_table("default.borrower")
    print(json.dumps(table.scan().to_arrow()["id"].to_pylist()))
    table.delete()
