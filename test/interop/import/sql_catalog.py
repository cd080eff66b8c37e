"""Makes a SQL catalog with one table. Arguments: the database's URL, the warehouse."""

import sys

import pyarrow
from pyiceberg.catalog.sql import SqlCatalog

catalog = SqlCatalog("old", uri=sys.argv[1], warehouse=sys.argv[2])
catalog.create_namespace("db", {"comment": "Ours", "team": "a"})
data = pyarrow.table({"id": [1, 2]})
catalog.create_table("db.t", data.schema).append(data)
