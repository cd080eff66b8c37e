"""Usage: client.py URI [LOCATION]. With a location, it first writes the table default.orders there. Prints its ids."""

import json
import sys

import pyarrow as pa
from pyiceberg.catalog import load_catalog

uri, *location = sys.argv[1:]
catalog = load_catalog("lakewarden", type="rest", uri=uri)
schema = pa.schema([("id", pa.int64())])
if location:
    catalog.create_table("default.orders", schema, location=location[0])
table = catalog.load_table("default.orders")
# A client that was given no credentials would look for them on the network.
assert {"adls.sas-token", "gcs.oauth2.token"} & set(table.io.properties), "the server vended no credentials"
if location:
    for i in range(5):
        table.append(pa.table({"id": [2 * i, 2 * i + 1]}, schema))
print(json.dumps(sorted(table.scan().to_arrow()["id"].to_pylist())))
