"""Fills the old catalogs with 40 tables and two views if asked, and prints the rows of each, as Spark reads them."""

import json
import sys
from concurrent.futures import ThreadPoolExecutor

from pyspark.sql import SparkSession

given = json.loads(sys.argv[1])
buckets = given["buckets"]
builder = SparkSession.builder.master("local[2]").enableHiveSupport()
for key, value in given["spark"].items():
    builder = builder.config(key, value)
spark = builder.getOrCreate()
spark.sparkContext.setLogLevel("ERROR")

FORMATS = ["USING parquet", "USING orc", "USING csv", "USING json", "STORED AS textfile"]
PLAIN = ["sales.orders"] + [f"{('sales', 'logs')[i // 10]}.t{i}" for i in range(1, 20)]
ICEBERG = [f"hms.sales.i{i}" for i in range(4)] + [f"rest.web.i{i}" for i in range(8)]
PYTHON = [f"py.science.i{i}" for i in range(8)]


def rows(name):
    return f"SELECT /*+ COALESCE(1) */ * FROM VALUES (1, '{name}', 'a'), (2, 'two', 'b/c')"


def create_plain(i):
    name, partitioned = PLAIN[i], i % 2 == 0
    keys = "PARTITIONED BY (k)" if partitioned else ""
    # The first ten are external, and the others managed.
    location = f"LOCATION 's3a://{buckets[0]}/external/t{i}'" if i < 10 else ""
    spark.sql(f"CREATE TABLE {name} (id int, name string, k string) {FORMATS[i % 5]} {keys} {location}")
    spark.sql(f"INSERT INTO {name} {rows(name)}")


def create_iceberg(name):
    spark.sql(f"CREATE TABLE {name} (id int, name string, k string) USING iceberg PARTITIONED BY (k)")
    spark.sql(f"INSERT INTO {name} {rows(name)}")


def create_with_pyiceberg():
    import pyarrow
    from pyiceberg.catalog.sql import SqlCatalog

    catalog = SqlCatalog("py", **given["pyiceberg"])
    catalog.create_namespace("science")
    for name in PYTHON:
        data = pyarrow.table({"id": [1, 2], "name": [name, "two"]})
        catalog.create_table(name.removeprefix("py."), data.schema).append(data)


with ThreadPoolExecutor(2) as pool:
    if given["create"]:
        create_with_pyiceberg()
        spark.sql(f"CREATE DATABASE sales COMMENT 'Sales' LOCATION 's3a://{buckets[0]}/sales'")
        spark.sql(f"CREATE DATABASE logs LOCATION 's3a://{buckets[1]}/logs'")
        spark.sql("CREATE NAMESPACE rest.web")
        # One at a time, since Derby deadlocks.
        plain = pool.submit(lambda: [create_plain(i) for i in range(20)] + [create_iceberg(n) for n in ICEBERG[:4]])
        for name in ICEBERG[4:]:
            create_iceberg(name)
        plain.result()
        spark.sql(f"ALTER TABLE sales.orders ADD PARTITION (k = 'far') LOCATION 's3a://{buckets[1]}/far'")
        spark.createDataFrame([(3, "far")], "id int, name string").coalesce(1).write.mode("append").parquet(
            f"s3a://{buckets[1]}/far"
        )
        spark.sql("REFRESH TABLE sales.orders")
        spark.sql("CREATE VIEW sales.firsts AS SELECT * FROM sales.orders WHERE id = 1")
        spark.sql("CREATE VIEW rest.web.firsts AS SELECT * FROM rest.web.i0 WHERE id = 1")

    def read(name):
        return name, sorted(list(row) for row in spark.sql(f"SELECT * FROM {name}").collect())

    found = dict(pool.map(read, PLAIN + ICEBERG + PYTHON + ["sales.firsts", "rest.web.firsts"]))

for statement in given.get("writes", []):
    spark.sql(statement)
print("\n" + json.dumps(found))
