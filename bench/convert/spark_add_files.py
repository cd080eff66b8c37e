"""Usage: spark_add_files.py URI JAR FOLDER   Times add_files into a new table, in a session that has started."""
import json
import sys
import time

from pyspark.sql import SparkSession

uri, jar, folder = sys.argv[1:]
settings = {
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.sql.shuffle.partitions": "2",
    "spark.driver.extraClassPath": jar,
    "spark.sql.catalog.lake": "org.apache.iceberg.spark.SparkCatalog",
    "spark.sql.catalog.lake.type": "rest",
    "spark.sql.catalog.lake.uri": uri,
    "spark.sql.catalog.lake.io-impl": "org.apache.iceberg.hadoop.HadoopFileIO",
}
spark = SparkSession.builder.master("local[*]").config(map=settings).getOrCreate()
spark.sql("CREATE TABLE lake.default.theirs (id long, name string, amount double, day date, shard int) PARTITIONED BY (shard)")
start = time.perf_counter()
spark.sql(f"CALL lake.system.add_files('default.theirs', '`parquet`.`{folder}`')").collect()
milliseconds = (time.perf_counter() - start) * 1000
files, rows = spark.sql("SELECT count(*), sum(record_count) FROM lake.default.theirs.files").first()
print(json.dumps({"milliseconds": milliseconds, "files": files, "rows": rows}))
spark.stop()
