"""PyIceberg as a writer of small files. Arguments: a URI, a token, and `fill`, `append STOP_FILE` or `read`."""

import json
import sys
import time
from pathlib import Path

import pyarrow as pa
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import CommitFailedException

uri, token, action, *arguments = sys.argv[1:]
catalog = RestCatalog("main", uri=uri, token=token)
schema = pa.schema([("id", pa.int64()), ("day", pa.int32())])


def rows(ids):
    return pa.table({"id": ids, "day": [each % 4 for each in ids]}, schema)


if action == "fill":
    # With four appends a second, Spark may lose all of the five tries that Iceberg gives a commit by default.
    patient = {"commit.retry.num-retries": "200", "commit.retry.max-wait-ms": "500"}
    table = catalog.create_table("default.évents", schema, properties=patient)
    with table.update_spec() as spec:
        spec.add_identity("day")
    for start in range(0, 2000, 40):
        table.append(rows(list(range(start, start + 40))))
elif action == "append":
    appended = 0
    while appended < 1000 and not Path(arguments[0]).exists():
        try:
            catalog.load_table("default.évents").append(rows([2000 + appended]))
            appended += 1
        except CommitFailedException:
            pass
        time.sleep(0.25)
    print(appended)
else:
    print(json.dumps(sorted(catalog.load_table("default.évents").scan().to_arrow()["id"].to_pylist())))
