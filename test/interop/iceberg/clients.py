"""PyIceberg, DuckDB and Spark, each connected to the catalog that the environment names. None has S3 keys."""

import os

URI = os.environ["ICEBERG_URI"]
TOKEN = os.environ["ICEBERG_TOKEN"]


def pyiceberg(warehouse, credential=f"any:{TOKEN}"):
    from pyiceberg.catalog.rest import RestCatalog

    return RestCatalog(warehouse, uri=URI, warehouse=warehouse, **({"credential": credential} if credential else {}))


def duckdb(warehouse):
    import duckdb
    from duckdb_extensions import import_extension

    settings = {"extension_directory": os.environ["ICEBERG_SCRATCH"], "autoinstall_known_extensions": False}
    connection = duckdb.connect(config=settings)
    for name in ("httpfs", "avro", "iceberg"):
        import_extension(name, con=connection)
        connection.load_extension(name)
    # Should vending fail, requests must still go to MinIO and not to AWS.
    connection.execute(f"set s3_endpoint = '{os.environ['TEST_S3_ENDPOINT'].removeprefix('http://')}'")
    connection.execute("set s3_url_style = 'path'")
    connection.execute(f"attach '{warehouse}' as lake (type iceberg, endpoint '{URI}', token '{TOKEN}')")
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
        prefix = f"spark.sql.catalog.{warehouse}"
        settings[prefix] = "org.apache.iceberg.spark.SparkCatalog"
        settings[f"{prefix}.type"] = "rest"
        settings[f"{prefix}.uri"] = URI
        settings[f"{prefix}.warehouse"] = warehouse
        settings[f"{prefix}.rest-catalog-purge"] = "true"
        settings[f"{prefix}.cache-enabled"] = "false"
        settings[f"{prefix}.credential"] = f"any:{TOKEN}"
        settings[f"{prefix}.header.X-Iceberg-Access-Delegation"] = "vended-credentials"
    return SparkSession.builder.master("local[1]").config(map=settings).getOrCreate()
