"""Fills a table on S3 with 1,000 small files. Then four writers append and one deletes, until standard input closes.

Arguments: the catalog's URI and a location. Prints `ready` once each has committed, and the ids at the end.
"""

import itertools
import json
import logging
import os
import random
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pyarrow.parquet as pq
from pyiceberg.catalog.rest import RestCatalog
from pyiceberg.exceptions import CommitFailedException, ValidationException

FILES, ROWS_PER_FILE, MAX_COMMITS = 1000, 5, 2000
S3 = {
    "s3.endpoint": os.environ["TEST_S3_ENDPOINT"],
    "s3.region": "us-east-1",
    "s3.access-key-id": os.environ["TEST_S3_ACCESS_KEY"],
    "s3.secret-access-key": os.environ["TEST_S3_SECRET_KEY"],
}
logging.getLogger("pyiceberg").setLevel(logging.ERROR)
catalog = RestCatalog("main", uri=sys.argv[1], **S3)
patient = {"commit.retry.num-retries": "20", "commit.retry.min-wait-ms": "10", "commit.retry.max-wait-ms": "50"}
table = catalog.create_table("default.events", pa.schema([("id", pa.int64())]), sys.argv[2], properties=patient)


def write_file(number):
    path = f"{table.location()}/data/{number}.parquet"
    with table.io.new_output(path).create() as output:
        pq.write_table(pa.table({"id": range(number * ROWS_PER_FILE, (number + 1) * ROWS_PER_FILE)}), output)
    return path


with ThreadPoolExecutor(4) as pool:
    table.add_files(list(pool.map(write_file, range(FILES))))

stop = threading.Event()
# The five race the server, but take turns among themselves: PyIceberg's slow delete would lose to every append.
turn = threading.Lock()
new_ids = itertools.count(FILES * ROWS_PER_FILE)
doomed = iter(random.Random(1).sample(range(FILES * ROWS_PER_FILE), MAX_COMMITS))


def work(ids, change, done):
    """Only an acknowledged commit counts."""
    for each in itertools.islice(ids, MAX_COMMITS):
        if stop.wait(0.4):
            return
        try:
            with turn:
                change(catalog.load_table("default.events"), each)
            done.append(each)
        except (CommitFailedException, ValidationException):
            pass


appended, deleted = [[] for _ in range(4)], []
with ThreadPoolExecutor(5) as pool:
    workers = [pool.submit(work, new_ids, lambda t, i: t.append(pa.table({"id": [i]})), done) for done in appended]
    workers.append(pool.submit(work, doomed, lambda t, i: t.delete(f"id = {i}"), deleted))

    def wait_for_a_commit_of_each():
        counts = [len(done) for done in [*appended, deleted]]
        while any(len(done) == count for done, count in zip([*appended, deleted], counts)):
            if any(worker.done() for worker in workers):
                return
            time.sleep(0.1)

    wait_for_a_commit_of_each()
    print("ready", flush=True)
    sys.stdin.read()
    wait_for_a_commit_of_each()
    stop.set()
    for worker in workers:
        worker.result()

written = [*range(FILES * ROWS_PER_FILE), *itertools.chain(*appended)]
found = catalog.load_table("default.events").scan().to_arrow()["id"].to_pylist()
print(json.dumps({"expected": sorted(set(written) - set(deleted)), "found": sorted(found), "deleted": len(deleted)}))
