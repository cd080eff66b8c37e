"""The Spark side of Lakewarden's built-in Iceberg jobs.

Usage: iceberg_maintenance.py JOB --catalog NAME --table SCHEMA.TABLE [--FLAG VALUE]...

A blank value means "not set". Each job ends by printing its counts on a line that starts with `lakewarden-result:`.
"""

import json
import os
import re
import sys
import traceback
import urllib.error
import urllib.parse
import urllib.request

MSE_TARGET_BYTES = 128 * 1024 * 1024
SMALL_FILE_BYTES = 32 * 1024 * 1024
PARTITIONS_PER_REQUEST = 200
SWITCHES = ("stream-results", "dry-run", "use-caching")
LOST_RACE = (
    "Other writers committed first at every try. On a table this busy, raise the table property"
    " commit.retry.num-retries, which is 4 by default, and run the job again."
)


class UsageError(Exception):
    """The job's parameters are wrong."""


def parse_flags(words):
    """Not argparse, which would take a value such as `-1<x` for a flag."""
    flags = {}
    words = list(words)
    while words:
        word = words.pop(0)
        if not word.strip():
            continue
        if not word.startswith("--"):
            raise UsageError(f"Expected a flag, not {word!r}")
        name = word[2:]
        if name in SWITCHES and (not words or words[0].startswith("--")):
            flags[name] = "true"
        elif not words:
            raise UsageError(f"{word} needs a value")
        else:
            flags[name] = words.pop(0)
    return {name: value for name, value in flags.items() if value.strip()}


def string(text):
    """A Spark SQL literal. Doubling a quote would not do, because a backslash escapes there too."""
    return "'" + text.replace("\\", "\\\\").replace("'", "\\'") + "'"


def quoted(*parts):
    return ".".join("`" + part.replace("`", "``") + "`" for part in parts)


def table_parts(flags):
    """The schema levels and the table. The identifier may begin with the catalog."""
    identifier = flags["table"]
    part = r"`(?:[^`]|``)+`|[^.`]+"
    if not re.fullmatch(rf"(?:{part})(?:\.(?:{part}))+", identifier):
        raise UsageError(f"table_identifier must be schema.table, not {identifier!r}")
    parts = [each[1:-1].replace("``", "`") if each[0] == "`" else each for each in re.findall(part, identifier)]
    return parts[1:] if len(parts) > 2 and parts[0] == flags["catalog"] else parts


def json_map(flags, name):
    try:
        value = json.loads(flags.get(name, "{}"))
    except ValueError as error:
        raise UsageError(f"--{name} is not JSON: {error}") from None
    if not isinstance(value, dict) or any(isinstance(each, (dict, list, type(None))) for each in value.values()):
        raise UsageError(f"--{name} must be a JSON object of plain values")
    return {key: each if isinstance(each, str) else json.dumps(each) for key, each in value.items()}


def text_argument(flags, name):
    return string(flags[name]) if name in flags else None


def timestamp_argument(flags, name):
    return f"TIMESTAMP {string(flags[name].strip())}" if name in flags else None


def boolean_argument(flags, name, default=None):
    value = flags[name].strip().lower() if name in flags else default
    if value not in ("true", "false", None):
        raise UsageError(f"--{name} must be true or false, not {flags[name]!r}")
    return value


def integer_argument(flags, name, least):
    if name not in flags:
        return None
    if not re.fullmatch(r"\s*[0-9]+\s*", flags[name]) or int(flags[name]) < least:
        raise UsageError(f"--{name} must be a whole number, {least} or more, not {flags[name]!r}")
    return str(int(flags[name]))


def call(spark, flags, procedure, **arguments):
    table = string(quoted(flags["catalog"], *table_parts(flags)))
    given = [f"{name} => {value}" for name, value in {"table": table, **arguments}.items() if value is not None]
    statement = f"CALL {quoted(flags['catalog'])}.system.{procedure}({', '.join(given)})"
    print(statement, flush=True)
    try:
        return spark.sql(statement)
    except Exception as error:
        # Iceberg's own advice, partial progress, only adds commits that can lose.
        if "org.apache.iceberg.exceptions.CommitFailedException" not in str(error):
            raise
        traceback.print_exc()
        sys.exit(LOST_RACE)


def counts(frame):
    """A procedure's one row, with `added_data_files_count` as `addedDataFiles`."""
    (row,) = frame.collect()
    return {
        re.sub(r"_(.)", lambda match: match[1].upper(), re.sub(r"_count$", "", name)): value or 0
        for name, value in row.asDict().items()
    }


def rewrite_data_files(spark, flags):
    options = [string(text) for pair in json_map(flags, "options").items() for text in pair]
    frame = call(
        spark,
        flags,
        "rewrite_data_files",
        strategy=text_argument(flags, "strategy"),
        sort_order=text_argument(flags, "sort-order"),
        where=text_argument(flags, "where"),
        options=f"map({', '.join(options)})" if options else None,
    )
    return counts(frame)


def expire_snapshots(spark, flags):
    frame = call(
        spark,
        flags,
        "expire_snapshots",
        older_than=timestamp_argument(flags, "older-than"),
        retain_last=integer_argument(flags, "retain-last", 1),
        stream_results=boolean_argument(flags, "stream-results"),
    )
    return counts(frame)


def hadoop_can_list(spark, flags):
    """Spark comes without a Hadoop file system for object stores, which Iceberg reaches with its own client."""
    from py4j.protocol import Py4JJavaError

    java = spark._jvm.org.apache
    name = quoted(flags["catalog"], *table_parts(flags))
    location = java.iceberg.spark.Spark3Util.loadIcebergTable(spark._jsparkSession, name).location()
    scheme = urllib.parse.urlsplit(location).scheme or "file"
    try:
        java.hadoop.fs.FileSystem.getFileSystemClass(scheme, spark._jsparkSession.sessionState().newHadoopConf())
    except Py4JJavaError:
        return False
    return True


def remove_orphan_files(spark, flags):
    dry_run = boolean_argument(flags, "dry-run", default="true")
    older_than = timestamp_argument(flags, "older-than")
    prefix_listing = None if hadoop_can_list(spark, flags) else "true"
    arguments = {"older_than": older_than, "dry_run": dry_run, "prefix_listing": prefix_listing}
    orphans = call(spark, flags, "remove_orphan_files", **arguments).collect()
    for orphan in orphans:
        print("Would delete" if dry_run == "true" else "Deleted", repr(orphan[0]))
    return {"orphanFiles": len(orphans), "dryRun": dry_run == "true"}


def rewrite_manifests(spark, flags):
    spec_id = integer_argument(flags, "spec-id", 0)
    use_caching = boolean_argument(flags, "use-caching")
    return counts(call(spark, flags, "rewrite_manifests", spec_id=spec_id, use_caching=use_caching))


SHORTFALL = f"{MSE_TARGET_BYTES} - least({MSE_TARGET_BYTES}, size)"
STATISTICS = {
    "custom-file-number": "count(*)",
    "custom-data-file-number": "count_if(content = 0)",
    "custom-position-delete-file-number": "count_if(content = 1)",
    "custom-equality-delete-file-number": "count_if(content = 2)",
    "custom-delete-file-number": "count_if(content <> 0)",
    "custom-small-file-number": f"count_if(size < {SMALL_FILE_BYTES})",
    "custom-data-file-mse": f"coalesce(avg(if(content = 0, pow({SHORTFALL}, 2), null)), 0)",
    "custom-avg-file-size": "coalesce(avg(size), 0)",
    "custom-total-file-size": "coalesce(sum(size), 0)",
}


def measure(spark, flags):
    """The table's statistics, and those of each partition by its name."""
    from pyspark.sql import DataFrame
    from pyspark.sql.functions import col, expr

    # By the name schema.table.files, Spark would first ask the catalog for another table, which a token may not see.
    iceberg, session = spark._jvm.org.apache.iceberg, spark._jsparkSession
    table = iceberg.spark.Spark3Util.loadIcebergTable(session, quoted(flags["catalog"], *table_parts(flags)))
    files = iceberg.spark.SparkTableUtil.loadMetadataTable(session, table, iceberg.MetadataTableType.FILES)
    files = DataFrame(files, spark)
    # Deletion vectors share files, so each counts with its own size.
    sizes = [name for name in ("content_size_in_bytes", "file_size_in_bytes") if name in files.columns]
    files = files.withColumn("size", expr(f"coalesce({', '.join(sizes)})"))
    aggregates = [expr(sql) for sql in STATISTICS.values()]
    total = dict(zip(STATISTICS, files.agg(*aggregates).first()))
    if "partition" not in files.columns:
        return total, {}
    fields = files.schema["partition"].dataType.names
    keys = [col(quoted("partition", field)).cast("string") for field in fields]
    partitions = {}
    for row in files.groupBy(*keys).agg(*aggregates).collect():
        path = [{field: value} for field, value in zip(fields, row)]
        name = json.dumps(path, separators=(",", ":"), ensure_ascii=False)
        partitions[name] = dict(zip(STATISTICS, row[len(fields) :]))
    return total, partitions


def statistics_url(spark, flags):
    """Where statistics go: where updater_options says, else to the Lakewarden that serves the table."""
    options = json_map(flags, "updater-options")
    prefix = f"spark.sql.catalog.{flags['catalog']}"
    server, metalake, catalog = options.get("gravitino_uri"), options.get("metalake"), flags["catalog"]
    uri = re.fullmatch(r"(https?://.+)/iceberg/?", spark.conf.get(f"{prefix}.uri", ""))
    warehouse = re.fullmatch(r"(?:([\w-]+)\.)?([\w-]*)", spark.conf.get(f"{prefix}.warehouse", "").replace("`", ""))
    if uri and warehouse and (server or uri[1]).rstrip("/") == uri[1]:
        server, metalake, catalog = uri[1], metalake or warehouse[1] or "default", warehouse[2] or "main"
    if not server:
        return None
    if not metalake:
        raise UsageError("updater_options needs metalake beside gravitino_uri")
    *schema, table = table_parts(flags)
    metalake, name = (urllib.parse.quote(text, safe="") for text in (metalake, f"{catalog}.{':'.join(schema)}.{table}"))
    return f"{server.rstrip('/')}/api/metalakes/{metalake}/objects/table/{name}/statistics"


def token_for(url):
    """The run's token, if the URL is on the server that started the run. No other host may see it."""
    servers = [os.environ.get("LAKEWARDEN_URL"), re.sub(r"/iceberg/?$", "", os.environ.get("CATALOG_URI_SETTING", ""))]
    return os.environ.get("LAKEWARDEN_TOKEN") if any(each and url.startswith(f"{each}/") for each in servers) else None


def sign_in(spark, flags):
    """Spark reads a catalog's settings at its first use, so the token need not be on the command line."""
    prefix = f"spark.sql.catalog.{flags['catalog']}"
    token = token_for(spark.conf.get(f"{prefix}.uri", ""))
    if token and not any(spark.conf.get(f"{prefix}.{key}", None) for key in ("token", "credential")):
        spark.conf.set(f"{prefix}.rest.auth.type", "oauth2")
        spark.conf.set(f"{prefix}.token", token)
        spark.conf.set(f"{prefix}.token-refresh-enabled", "false")
        spark.conf.set(f"{prefix}.header.X-Iceberg-Access-Delegation", "vended-credentials")


def put(url, updates):
    headers = {"Content-Type": "application/json", "Accept": "application/vnd.gravitino.v1+json"}
    if token := token_for(url):
        headers["Authorization"] = f"Bearer {token}"
    request = urllib.request.Request(url, json.dumps({"updates": updates}).encode(), headers, method="PUT")
    try:
        urllib.request.urlopen(request, timeout=60).close()
    except urllib.error.HTTPError as error:
        sys.exit(f"{url} refused the statistics with status {error.code}: {error.read().decode(errors='replace')}")


def update_stats(spark, flags):
    mode = flags.get("update-mode", "all").strip().lower()
    if mode not in ("stats", "metrics", "all"):
        raise UsageError(f"--update-mode must be stats, metrics or all, not {mode!r}")
    url = None if mode == "metrics" else statistics_url(spark, flags)
    if mode == "stats" and not url:
        raise UsageError("updater_options needs gravitino_uri and metalake, since this catalog is not Lakewarden's")
    total, partitions = measure(spark, flags)
    if url:
        put(url, total)
        updates = [{"partitionName": name, "statistics": values} for name, values in partitions.items()]
        for start in range(0, len(updates), PARTITIONS_PER_REQUEST):
            put(f"{url}/partitions", updates[start : start + PARTITIONS_PER_REQUEST])
    return {
        "partitions": len(partitions),
        "dataFiles": total["custom-data-file-number"],
        "deleteFiles": total["custom-delete-file-number"],
        "smallFiles": total["custom-small-file-number"],
        "bytes": total["custom-total-file-size"],
        "stored": url is not None,
    }


JOBS = {
    "rewrite-data-files": rewrite_data_files,
    "expire-snapshots": expire_snapshots,
    "remove-orphan-files": remove_orphan_files,
    "rewrite-manifests": rewrite_manifests,
    "update-stats": update_stats,
}


def start_spark(job, flags):
    from pyspark.sql import SparkSession

    builder = SparkSession.builder.appName(f"lakewarden {job} {flags['table']}")
    for key, value in {"spark.sql.session.timeZone": "UTC", **json_map(flags, "spark-conf")}.items():
        builder = builder.config(key, value)
    spark = builder.getOrCreate()
    # Either of these would change the text inside a literal.
    for key in ("spark.sql.variable.substitute", "spark.sql.parser.escapedStringLiterals"):
        if spark.conf.get(key).lower() == "true":
            spark.conf.set(key, "false")
    return spark


def run(words):
    if not words or words[0] not in JOBS:
        raise UsageError(f"The first argument must be one of {', '.join(JOBS)}")
    flags = parse_flags(words[1:])
    if "catalog" not in flags or "table" not in flags:
        raise UsageError("--catalog and --table must not be blank")
    spark = start_spark(words[0], flags)
    sign_in(spark, flags)
    result = JOBS[words[0]](spark, flags)
    print("lakewarden-result:", json.dumps(result), flush=True)
    return result


if __name__ == "__main__":
    try:
        failed = run(sys.argv[1:]).get("failedDataFiles")
    except UsageError as problem:
        sys.exit(str(problem))
    if failed:
        sys.exit(f"{failed} data files could not be rewritten")
