import atexit
import os
import time

from pypaimon import CatalogFactory

# PyArrow's threads let go of pypaimon's buffers just after a read, and abort the process if Python is exiting by then.
atexit.register(time.sleep, 0.5)


def connect(url, token="unused", own_keys=True):
    keys = {"fs.s3.accessKeyId": os.environ["TEST_S3_ACCESS_KEY"], "fs.s3.accessKeySecret": os.environ["TEST_S3_SECRET_KEY"]}
    return CatalogFactory.create({
        "metastore": "rest",
        "uri": f"{url}/paimon",
        "warehouse": "default.main",
        "token.provider": "bear",
        "token": token,
        "fs.s3.endpoint": os.environ["TEST_S3_ENDPOINT"],
        "fs.s3.region": "us-east-1",
        "fs.s3.path.style.access": "true",
        **({**keys, "data-token.enabled": "false"} if own_keys else {}),
    })


def write(table, rows):
    building = table.new_batch_write_builder()
    writer = building.new_write()
    writer.write_arrow(rows)
    building.new_commit().commit(writer.prepare_commit())


def read(table):
    reading = table.new_read_builder()
    rows = reading.new_read().to_arrow(reading.new_scan().plan().splits()).to_pylist()
    return sorted(rows, key=lambda row: row["id"])


def error_of(call):
    try:
        call()
    except Exception as error:
        return error
    raise AssertionError("The call succeeded")
