"""PyIceberg as a writer of small files. Arguments: a URI, a token, and `fill` or `read`."""

import json
import sys

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog

uri, token, action = sys.argv[1:]
catalog = RestCatalog("main", uri=uri, token=token)
schema = pa.schema([("id", pa.int64()), ("day", pa.int32())])


def rows(ids):
    return pa.table({"id": ids, "day": [each % 4 for each in ids]}, schema)


if action == "fill":
    table = catalog.create_table("default.évents", schema)
    with table.update_spec() as spec:
        spec.add_identity("day")
    for start in range(0, 200, 40):
        table.append(rows(list(range(start, start + 40))))
else:
    print(json.dumps(sorted(catalog.load_table("default.évents").scan().to_arrow()["id"].to_pylist())))
