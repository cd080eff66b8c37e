"""PyIceberg, DuckDB and Spark, each connected to the catalog that the environment names. None has S3 keys."""

import os

URI = os.environ["ICEBERG_URI"]
TOKEN = os.environ["ICEBERG_TOKEN"]


def pyiceberg(warehouse, credential=f"any:{TOKEN}", **more):
    from pyiceberg.catalog.rest import RestCatalog

    signing_in = {"credential": credential} if credential else {}
    return RestCatalog(warehouse, uri=URI, warehouse=warehouse, **signing_in, **more)


def duckdb(warehouse, *setup, options=""):
    """`setup` replaces the statements that keep its requests from going to AWS."""
    import duckdb
    from duckdb_extensions import import_extension

    settings = {"extension_directory": os.environ["ICEBERG_SCRATCH"], "autoinstall_known_extensions": False}
    connection = duckdb.connect(config=settings)
    for name in ("httpfs", "avro", "iceberg"):
        import_extension(name, con=connection)
        connection.load_extension(name)
    minio = os.environ["TEST_S3_ENDPOINT"].removeprefix("http://")
    for statement in setup or (f"set s3_endpoint = '{minio}'", "set s3_url_style = 'path'"):
        connection.execute(statement)
    connection.execute(f"attach '{warehouse}' as lake (type iceberg, endpoint '{URI}', token '{TOKEN}'{options})")
    return connection


def spark(*warehouses):
    from pyspark.sql import SparkSession

    settings = {
        "spark.driver.extraClassPath": os.environ["ICEBERG_JARS"],
        "spark.sql.extensions": "org.apache.iceberg.spark.extensions.IcebergSparkSessionExtensions",
        "spark.sql.shuffle.partitions": "1",
        "spark.sql.warehouse.dir": os.environ["ICEBERG_SCRATCH"],
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
    }
    for warehouse in warehouses:
        settings.update(catalog_settings(warehouse, warehouse, {}))
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()


def catalog_settings(name, warehouse, more):
    settings = {
        "type": "rest",
        "uri": URI,
        "warehouse": warehouse,
        "rest-catalog-purge": "true",
        "cache-enabled": "false",
        "credential": f"any:{TOKEN}",
        "header.X-Iceberg-Access-Delegation": "vended-credentials",
        **more,
    }
    prefix = f"spark.sql.catalog.{name}"
    return {prefix: "org.apache.iceberg.spark.SparkCatalog", **{f"{prefix}.{k}": v for k, v in settings.items()}}


def add_catalog(session, name, warehouse, more):
    for key, value in catalog_settings(name, warehouse, more).items():
        session.conf.set(key, value)
