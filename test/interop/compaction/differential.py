"""Makes tables with Spark, PyIceberg and DuckDB, has the server compact them, and reads them with all three.

Arguments: the seed. Prints what each table went through, as JSON.
"""

import json
import os
import random
import sys
import time
import urllib.request
from itertools import zip_longest
from pathlib import Path

os.environ["TZ"] = "UTC"
time.tzset()
sys.path.insert(0, str(Path(__file__).parents[1] / "iceberg"))

import clients
import pyarrow.parquet as pq
from filters import edge_filters
from pyiceberg import transforms as x
from pyiceberg import types as t
from pyiceberg.schema import Schema
from rows import by_id, random_rows

FILTERS_PER_TABLE = 12
SCRATCH = Path(os.environ["ICEBERG_SCRATCH"])
catalog = clients.pyiceberg("main")
duckdb = clients.duckdb("main")
duckdb.execute("set TimeZone = 'UTC'")
spark = clients.spark("main")
spark.conf.set("spark.sql.session.timeZone", "UTC")
spark.conf.set("spark.sql.codegen.wholeStage", "false")
spark.sparkContext.setLogLevel("ERROR")


def new_schema():
    ids = iter(range(1, 100))

    def struct(**fields):
        return t.StructType(*(t.NestedField(next(ids), name, kind) for name, kind in fields.items()))

    text, number = t.StringType(), t.IntegerType()
    columns = struct(
        **dict(id=t.LongType(), region=text, n=number, f=t.FloatType(), d=t.DoubleType(), s=text, b=t.BinaryType()),
        **dict(price=t.DecimalType(9, 2), wide=t.DecimalType(24, 4), flag=t.BooleanType(), day=t.DateType()),
        **dict(ts=t.TimestamptzType(), ntz=t.TimestampType(), point=struct(x=number, y=text)),
        tags=t.ListType(next(ids), struct(a=number, b=text), False),
        attrs=t.MapType(next(ids), text, next(ids), struct(v=number, w=text), False),
    )
    return Schema(*columns.fields)


SCHEMA_CHANGES = [
    lambda update: update.rename_column("s", "label").rename_column("point.x", "z"),
    lambda update: update.update_column("n", t.LongType()).update_column("f", t.DoubleType()),
    lambda update: update.update_column("price", t.DecimalType(12, 2)).rename_column("attrs.value.w", "u"),
    lambda update: update.delete_column("point.y").add_column(("point", "y"), t.StringType()),
    lambda update: update.delete_column("d").add_column("d", t.DoubleType()),
    lambda update: update.rename_column("tags.element.a", "c").add_column(("tags", "e"), t.StringType()),
]
PARTITIONS = [
    ("region", x.IdentityTransform()),
    ("ts", x.DayTransform()),
    ("id", x.BucketTransform(2)),
    ("day", x.MonthTransform()),
    ("flag", x.IdentityTransform()),
]


def call(path, body=None):
    url = clients.URI.removesuffix("/iceberg") + "/warden/v1" + path
    headers = {"authorization": f"Bearer {clients.TOKEN}", "content-type": "application/json"}
    data = None if body is None else json.dumps(body).encode()
    with urllib.request.urlopen(urllib.request.Request(url, data, headers)) as reply:
        return json.load(reply)


class Table:
    def __init__(self, rng, writer, version, **properties):
        self.rng, self.writer, self.name, self.rows = rng, writer, f"{writer}_v{version}", 0
        self.in_spark, self.in_duckdb = f"main.default.{self.name}", f"lake.default.{self.name}"
        self.changes = rng.sample(SCHEMA_CHANGES, len(SCHEMA_CHANGES))
        catalog.create_table(f"default.{self.name}", new_schema(), properties={"format-version": str(version), **properties})

    def load(self):
        return catalog.load_table(f"default.{self.name}")

    def new_file(self):
        ids = range(self.rows, self.rows + 30)
        self.rows = ids.stop
        path = SCRATCH / f"{self.name}-{self.rows}.parquet"
        pq.write_table(random_rows(self.rng, self.load().schema(), ids), path)
        return path

    def append(self):
        path = self.new_file()
        if self.writer == "spark":
            spark.read.parquet(str(path)).writeTo(self.in_spark).append()
        elif self.writer == "duckdb":
            duckdb.execute(f"insert into {self.in_duckdb} by name from '{path}'")
        else:
            self.load().append(pq.read_table(path))

    def add_file(self):
        """A file without field ids, which is read by the name mapping."""
        self.load().add_files([str(self.new_file())])

    def delete(self):
        where = f"id in {tuple(self.rng.sample(range(self.rows), 8))}"
        if self.writer == "spark":
            spark.sql(f"delete from {self.in_spark} where {where}")
        elif self.writer == "duckdb":
            duckdb.execute(f"delete from {self.in_duckdb} where {where}")
        else:
            self.load().delete(where)

    def update(self):
        spark.sql(f"update {self.in_spark} set b = X'00' where id % 7 = {self.rng.randrange(7)}")

    def delete_by_equality(self):
        """Spark's SQL writes none, so this goes through Iceberg's Java API. One is global, and one has a partition."""
        jvm = spark._jvm
        iceberg = jvm.org.apache.iceberg
        table = iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, self.in_spark)
        task = next(each for each in table.newScan().planFiles().iterator() if each.spec().isPartitioned())
        change = table.newRowDelta()
        for spec, partition, column, values in [
            (table.specs().get(0), None, "region", [None]),
            (task.spec(), task.file().partition(), "flag", [True]),
        ]:
            schema = table.schema().select(jvm.java.util.List.of(column))
            ids = spark.sparkContext._gateway.new_array(jvm.int, 1)
            ids[0] = schema.findField(column).fieldId()
            factory = iceberg.data.GenericFileWriterFactory.Builder(table).equalityFieldIds(ids)
            output = iceberg.io.OutputFileFactory.builderFor(table, 1, 1).build().newOutputFile()
            writer = factory.equalityDeleteRowSchema(schema).build().newEqualityDeleteWriter(output, spec, partition)
            for each in values:
                record = iceberg.data.GenericRecord.create(schema)
                record.setField(column, each)
                writer.write(record)
            writer.close()
            change.addDeletes(writer.toDeleteFile())
        change.commit()

    def evolve(self):
        for change in [self.changes.pop() for _ in range(3)]:
            with self.load().update_schema() as update:
                change(update)

    def repartition(self):
        """By the odd values first, and later by something else."""
        table = self.load()
        column, transform = self.rng.choice(PARTITIONS[1:]) if table.spec().fields else PARTITIONS[0]
        with table.update_spec() as update:
            for field in table.spec().fields:
                update.remove_field(field.name)
            update.add_field(column, transform)

    def sort(self):
        spark.sql(f"alter table {self.in_spark} write locally ordered by n desc, id")

    def read(self, engine):
        if engine == "spark":
            return by_id(spark.table(self.in_spark).collect())
        if engine == "duckdb":
            return by_id(duckdb.execute(f"from {self.in_duckdb}").to_arrow_table().to_pylist())
        return by_id(self.load().scan().to_arrow().to_pylist())

    def matches(self, engine, filters):
        """Pairs of a filter's number and the id of a row."""
        if engine == "pyiceberg":
            table = self.load()
            scans = [table.scan(each.expression(), selected_fields=("id",)).to_arrow() for each in filters]
            return sorted((i, row) for i, scan in enumerate(scans) for row in scan["id"].to_pylist())
        name = self.in_spark if engine == "spark" else self.in_duckdb
        sql = " union all ".join(f"select {i}, id from {name} where {each.sql(engine)}" for i, each in enumerate(filters))
        return sorted(map(tuple, spark.sql(sql).collect() if engine == "spark" else duckdb.execute(sql).fetchall()))

    def ids(self):
        return sorted(self.load().scan(selected_fields=("id",)).to_arrow()["id"].to_pylist())

    def lineage(self):
        if self.load().format_version < 3:
            return []
        return spark.sql(f"select id, _row_id, _last_updated_sequence_number from {self.in_spark} order by id").collect()

    def compact(self):
        run = call(f"/tables/{self.name}/compact", {"engine": "server"})["run"]
        while not run.get("finishedAt"):
            time.sleep(0.1)
            run = call(f"/jobs/{run['id']}")
        assert run["status"] == "succeeded", run
        return run["result"]


def as_pyiceberg_reads(rows):
    """It reads a null list or map of structs as an empty one, whoever wrote the file."""
    return [{**row, "tags": row["tags"] or [], "attrs": row["attrs"] or []} for row in rows]


def check(table):
    rows, lineage = table.read("duckdb" if table.writer == "duckdb" else "spark"), table.lineage()
    result = table.compact()
    filters = edge_filters(table.rng, table.load().schema(), rows, FILTERS_PER_TABLE)
    matches = [(i, row["id"]) for i, each in enumerate(filters) for row in rows if each.holds(row)]
    differences = []

    def compare(what, expected, found):
        if found != expected:
            differences.append(f"{what}: {[pair for pair in zip_longest(expected, found) if pair[0] != pair[1]][0]}")

    for engine in ("spark", "pyiceberg", "duckdb"):
        compare(f"rows in {engine}", as_pyiceberg_reads(rows) if engine == "pyiceberg" else rows, table.read(engine))
        found = table.matches(engine, filters)
        for i, each in enumerate(filters):
            compare(f"{each} in {engine}", *([row for n, row in pairs if n == i] for pairs in (matches, found)))
    compare("row ids", lineage, table.lineage())

    # The next writer has to build on the manifests that the server wrote.
    table.append()
    compare("ids after an append", [row["id"] for row in rows] + [*range(table.rows - 30, table.rows)], table.ids())
    return {"differences": differences, "rows": len(rows), "rowIds": len({row[1] for row in lineage} - {None}), **result}


MERGE_ON_READ = {f"write.{kind}.mode": "merge-on-read" for kind in ("delete", "update")}
# Spark's vectorized reader fails on the booleans in PyIceberg's own files.
ROW_BY_ROW = {"read.parquet.vectorization.enabled": "false"}
WITH_DELETES = "append delete repartition append evolve append update delete_by_equality repartition evolve append append delete"
HISTORIES = [
    ("spark", 2, {**MERGE_ON_READ, "write.delete.granularity": "partition"}, f"{WITH_DELETES} sort"),
    ("spark", 3, MERGE_ON_READ, WITH_DELETES),
    ("pyiceberg", 1, ROW_BY_ROW, "append add_file evolve append repartition append append delete"),
    ("pyiceberg", 2, ROW_BY_ROW, "add_file append evolve repartition append evolve append repartition append append delete"),
    ("duckdb", 2, {}, "append delete evolve append repartition append evolve append delete"),
    # After a change of spec, DuckDB files its deletion vectors under the wrong one. Spark then cannot read the table,
    # and only Spark tells the row ids, so this one deletes before the change.
    ("duckdb", 3, {}, "append delete evolve append delete repartition append append"),
]

report = {}
for writer, version, properties, steps in HISTORIES:
    table = Table(random.Random(f"{sys.argv[1]} {writer} {version}"), writer, version, **properties)
    for step in steps.split():
        getattr(table, step)()
    report[table.name] = check(table)
    print(table.name, report[table.name], file=sys.stderr)
print(json.dumps(report))
