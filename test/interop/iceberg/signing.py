"""Spark and PyIceberg on the catalog `signed`, whose store has no STS. engines.py runs these steps in its session."""

import os

import clients
import pyarrow as pa
import s3fs

# By default all threads and tables share one S3 client. Each thread takes PyIceberg's signer off it and puts its own on,
# and another thread's request that starts in between goes out unsigned.
s3fs.S3FileSystem.cachable = False

ASK = {"header.X-Iceberg-Access-Delegation": "remote-signing"}
READER = {"credential": f"any:{os.environ['ICEBERG_READER_TOKEN']}"}


def refusal(action):
    try:
        action()
    except Exception as error:
        return "\n".join(line for line in str(error).splitlines() if not line.startswith("\tat "))
    return "allowed"


def by_pyiceberg():
    catalog = clients.pyiceberg("signed", **ASK)
    catalog.create_namespace("db")
    rows = pa.table({"id": [1, 2], "city": ["a b+c", "d/é"]})
    with catalog.create_table_transaction("db.orders_v2", rows.schema) as transaction:
        transaction.append(rows)
    neighbour = catalog.load_table("db.orders_v2")
    neighbour.delete("id = 1")
    other = catalog.create_table("db.other", rows.schema)
    as_reader = clients.pyiceberg("signed", **ASK, **READER).load_table("db.orders_v2")
    return {
        "rows": as_reader.scan().to_arrow().to_pylist(),
        "neighbour": refusal(lambda: other.io.new_input(neighbour.metadata_location).open().read()),
        "delete with no body": refusal(lambda: other.io.delete(other.metadata_location)),
        "reader writes": refusal(lambda: as_reader.append(rows)),
    }


def by_spark(spark, sql):
    clients.add_catalog(spark, "signed", "signed", {**ASK, "s3.multipart.part-size-bytes": str(5 << 20)})
    clients.add_catalog(spark, "signed_reader", "signed", {**ASK, **READER})
    sql(
        "create table signed.db.orders using iceberg partitioned by (city) as select 1 as id, 'a b+c' as city",
        "insert into signed.db.orders values (2, 'd/é'), (3, 'gone')",
        "delete from signed.db.orders where id = 3",
    )
    java = spark._jvm
    table = java.org.apache.iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, "signed.db.orders")
    io, large = table.io(), f"{table.location()}/data/large & <odd>"
    stream = io.newOutputFile(large).create()
    stream.write(bytes(8 << 20))
    stream.close()

    def listed(prefix):
        files, found = io.listPrefix(prefix).iterator(), {}
        while files.hasNext():
            file = files.next()
            found[file.location()] = file.size()
        return found

    def delete(*files):
        paths = java.java.util.ArrayList()
        for file in files:
            paths.add(file)
        io.deleteFiles(paths)

    # The JVM keeps signatures for all its catalogs together, so this is a file that it has not read.
    theirs = clients.pyiceberg("signed", **ASK).load_table("db.orders_v2").metadata_location
    results = {
        "rows": sql("select * from signed_reader.db.orders"),
        "reader writes": refusal(lambda: sql("insert into signed_reader.db.orders values (4, 'x')")),
        "neighbour": [
            refusal(lambda: io.newInputFile(theirs).newStream().read()),
            refusal(lambda: io.newOutputFile(f"{theirs}.new").createOrOverwrite().close()),
            refusal(lambda: listed(table.location())),
        ],
        "bulk delete with the neighbour": refusal(lambda: delete(large, theirs)),
        "large file": listed(f"{table.location()}/").get(large),
    }
    delete(large)
    return {**results, "deleted": large not in listed(f"{table.location()}/")}
