"""Runs the three engines against the catalogs `main` (local files) and `lake` (S3), and prints what each step saw."""

import json
import traceback

import clients
import pyarrow as pa
import signing

spark = clients.spark("main", "lake")
results = {}


def record(name, step, *arguments):
    try:
        results[name] = step(*arguments)
    except Exception:
        results[name] = traceback.format_exc()[-1500:]


def sql(*statements):
    """Runs Spark statements, and returns the sorted rows of the last."""
    for statement in statements:
        rows = spark.sql(statement).collect()
    return sorted(list(row) for row in rows)


def exchange(warehouse):
    catalog, duck = clients.pyiceberg(warehouse), clients.duckdb(warehouse)
    catalog.create_namespace("db")
    rows = pa.table({"id": [1, 2, 3], "name": ["py", "py", "gone"]})
    with catalog.create_table_transaction("db.by_pyiceberg", rows.schema) as transaction:
        transaction.append(rows)
    catalog.load_table("db.by_pyiceberg").delete("id = 3")
    duck.execute("create table lake.db.by_duckdb as select 1::bigint as id, 'duck' as name")
    duck.execute("insert into lake.db.by_duckdb values (2, 'duck'), (3, 'gone')")
    duck.execute("delete from lake.db.by_duckdb where id = 3")
    sql(
        f"create table {warehouse}.db.by_spark (id bigint, name string) using iceberg partitioned by (bucket(2, id))",
        f"insert into {warehouse}.db.by_spark values (1, 'spark'), (2, 'spark'), (3, 'gone')",
        f"delete from {warehouse}.db.by_spark where id = 3",
    )
    readers = {
        "pyiceberg": lambda name: [row.values() for row in catalog.load_table(name).scan().to_arrow().to_pylist()],
        "duckdb": lambda name: duck.execute(f"select * from lake.{name}").fetchall(),
        "spark": lambda name: sql(f"select * from {warehouse}.{name}"),
    }
    return {
        writer: {reader: sorted(map(list, read(f"db.by_{writer}"))) for reader, read in readers.items()}
        for writer in readers
    }


def create_as_select(t):
    return sql(f"create table {t} using iceberg as select id, 'old' as name from range(1, 3)", f"select * from {t}")


def merge(t):
    return sql(
        f"""merge into {t} t using (select id, 'new' as name from range(2, 4)) s on t.id = s.id
            when matched then update set * when not matched then insert *""",
        f"select * from {t}",
    )


def evolve(t):
    rows = sql(
        f"alter table {t} add column day date",
        f"alter table {t} rename column name to label",
        f"alter table {t} add partition field month(day)",
        f"alter table {t} write ordered by id",
        f"insert into {t} values (4, 'dated', date '2026-03-04')",
        f"alter table {t} drop partition field month(day)",
        f"select id, label, string(day) from {t} where id > 2",
    )
    return [rows, sql(f"select distinct spec_id from {t}.files")]


def branch(t):
    sql(f"alter table {t} create branch audit", f"insert into {t}.branch_audit values (5, 'audited', null)")
    before = sql(f"select count(*) from {t}")
    after = sql(f"call {t.split('.')[0]}.system.fast_forward('{t}', 'main', 'audit')", f"select count(*) from {t}")
    return before + after


def travel(t):
    first, time = spark.sql(f"select snapshot_id, string(made_current_at) from {t}.history order by 2").first()
    sql(f"alter table {t} create tag first as of version {first}")
    points = [f"version as of {first}", "version as of 'first'", f"timestamp as of '{time}'"]
    return [sql(f"select count(*) from {t} {point}")[0][0] for point in points]


def view(t):
    first = sql(f"create view {t}_v as select id from {t} where id < 3", f"select * from {t}_v")
    second = sql(f"create or replace view {t}_v as select max(id) as id from {t}", f"select * from {t}_v")
    left = sql(f"drop view {t}_v", f"show views in {t.rsplit('.', 1)[0]}")
    return [first, second, left]


def replace(t):
    return sql(f"replace table {t} using iceberg as select 'fresh' as word", f"select * from {t}")


def versions():
    sql(
        "create table main.db.v1 using iceberg tblproperties ('format-version' = '1',"
        " 'write.metadata.compression-codec' = 'gzip') as select id from range(2)",
        "create table main.db.v3 using iceberg tblproperties ('format-version' = '3', 'write.delete.mode' ="
        " 'merge-on-read') as select id, parse_json(string(id)) as v from range(2)",
        "insert into main.db.v3 select 7, parse_json('7')",
        "delete from main.db.v3 where id = 0",
    )
    from pyiceberg.table import StaticTable

    gzipped = clients.pyiceberg("main").load_table("db.v1").metadata_location
    static = StaticTable.from_metadata(gzipped).scan().to_arrow().num_rows
    return [gzipped.endswith(".gz.metadata.json"), static, sql("select _row_id, to_json(v) from main.db.v3")]


def cherry_pick():
    t = "main.db.picked"
    sql(f"create table {t} using iceberg as select 1 as id", f"alter table {t} create branch audit")
    sql(f"insert into {t}.branch_audit values (2)", f"insert into {t} values (3)")
    [[source]] = sql(f"select snapshot_id from {t}.refs where name = 'audit'")
    return sql(f"call main.system.cherrypick_snapshot('db.picked', {source})", f"select * from {t}")


def register_again():
    """On S3, so that the purge at the end must find this table's files through its manifests."""
    catalog = clients.pyiceberg("lake")
    file = catalog.load_table("db.story").metadata_location
    sql("drop table lake.db.story", f"call lake.system.register_table('db.story', '{file}')")
    return sql("select * from lake.db.story")


def without_token():
    from pyiceberg.exceptions import UnauthorizedError

    try:
        return clients.pyiceberg("lake", credential=None).list_namespaces()
    except UnauthorizedError:
        return "refused"


def spark_without_token():
    catalog = "spark.sql.catalog.stranger"
    spark.conf.set(catalog, "org.apache.iceberg.spark.SparkCatalog")
    for key, value in {"type": "rest", "uri": clients.URI, "warehouse": "main"}.items():
        spark.conf.set(f"{catalog}.{key}", value)
    try:
        return sql("show namespaces in stranger")
    except Exception as error:
        return str(error)[:500]


def odd_names():
    catalog = clients.pyiceberg("main")
    catalog.create_namespace(("a b+c",))
    catalog.create_namespace(("a b+c", "d/é"))
    sql("create table main.`a b+c`.`d/é`.`t 1%` using iceberg as select 1 as id")
    rows = catalog.load_table(("a b+c", "d/é", "t 1%")).scan().to_arrow().to_pylist()
    return [catalog.list_namespaces(("a b+c",)), sql("show namespaces in main.`a b+c`"), rows]


for warehouse in ("main", "lake"):
    record(f"{warehouse} exchange", exchange, warehouse)
    for step in (create_as_select, merge, evolve, branch, travel, view, replace):
        record(f"{warehouse} {step.__name__}", step, f"{warehouse}.db.story")
record("versions", versions)
record("cherry_pick", cherry_pick)
record("register_again", register_again)
record("without_token", without_token)
record("spark_without_token", spark_without_token)
record("odd_names", odd_names)
record("signed pyiceberg", signing.by_pyiceberg)
record("signed spark", signing.by_spark, spark, sql)
sql("drop table main.db.story purge")
spark.stop()
print(json.dumps(results))
