"""Usage: lance_client.py URI. Writes the Lance table lake.sales.vectors, and prints its ids."""

import sys

import lance
import lance_namespace
import pyarrow as pa

table = {"namespace_client": lance_namespace.connect("rest", {"uri": sys.argv[1]}), "table_id": ["lake", "sales", "vectors"]}
lance.write_dataset(pa.table({"id": [1, 2]}), **table)
print(lance.dataset(**table).to_table()["id"].to_pylist())
