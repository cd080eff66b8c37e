"""One Spark session that evaluates a Python expression from each line of standard input. Argument: settings as JSON."""

import contextlib
import io
import json
import sys

from pyspark.sql import SparkSession

spark = SparkSession.builder.config(map=json.loads(sys.argv[1])).enableHiveSupport().getOrCreate()
spark.sparkContext.setLogLevel("OFF")


def sql(statement):
    return [list(row) for row in spark.sql(statement).collect()]


def printed(code):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, {})
    return output.getvalue()


def databases_seen_with(settings):
    """Through a second client, with other hive.metastore settings than the session's."""
    hive = spark._jvm.org.apache.hadoop.hive
    conf = hive.conf.HiveConf()
    for key, value in {"sasl.enabled": "false", **settings}.items():
        conf.set(f"hive.metastore.{key}", value)
    return list(hive.metastore.HiveMetaStoreClient(conf).getAllDatabases())


for line in sys.stdin:
    try:
        reply = {"value": eval(json.loads(line))}
    except Exception as error:
        reply = {"error": str(error)[:2000]}
    print("reply:", json.dumps(reply, default=str), flush=True)
