"""Makes a format 3 table with DuckDB, whose second delete replaces a deletion vector. Prints the rows that are left."""

import sys

import clients

duck = clients.duckdb("main")
if sys.argv[1] == "write":
    duck.execute("create table lake.default.t (id bigint) with ('format-version' = 3)")
    duck.execute("insert into lake.default.t values (1), (2), (3)")
    for row in (1, 2):
        duck.execute(f"delete from lake.default.t where id = {row}")
print([row for (row,) in duck.execute("select id from lake.default.t").fetchall()])
