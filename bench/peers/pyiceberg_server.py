"""PyIceberg's SQL catalog on loopback. It is a library, so this gives it the routes that the workload uses.

Arguments: SQLAlchemy URL, warehouse.
"""

import json
import sys
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from pyiceberg.catalog.sql import SqlCatalog
from pyiceberg.schema import Schema
from pyiceberg.table import CommitTableRequest
from sqlalchemy import Engine, event

url, warehouse = sys.argv[1:]

if url.startswith("sqlite"):

    @event.listens_for(Engine, "connect")
    def sync_every_commit(connection, _record):
        connection.executescript("pragma busy_timeout=30000; pragma journal_mode=WAL; pragma synchronous=FULL")


catalog = SqlCatalog("bench", uri=url, warehouse=warehouse, **{"py-io-impl": "synced_file_io.SyncedFileIO"})


def describe(table):
    return f'{{"metadata-location":{json.dumps(table.metadata_location)},"metadata":{table.metadata.model_dump_json()}}}'


def commit(namespace, name, body):
    request = CommitTableRequest.model_validate({"identifier": {"namespace": [namespace], "name": name}, **body})
    # The catalog reads only the name, and loads the table itself. A real table would cost a second load.
    table = SimpleNamespace(name=lambda: (namespace, name))
    return catalog.commit_table(table, request.requirements, request.updates)


def answer(path, body):
    match path.split("/")[3:], body:
        case [], None:
            return json.dumps({"namespaces": catalog.list_namespaces()})
        case [], _:
            catalog.create_namespace(tuple(body["namespace"]))
            return json.dumps(body)
        case [namespace, "tables"], None:
            names = [{"namespace": table[:-1], "name": table[-1]} for table in catalog.list_tables(namespace)]
            return json.dumps({"identifiers": names})
        case [namespace, "tables"], _:
            schema = Schema.model_validate(body["schema"])
            return describe(catalog.create_table((namespace, body["name"]), schema, properties=body["properties"]))
        case [namespace, "tables", name], None:
            return describe(catalog.load_table((namespace, name)))
        case [namespace, "tables", name], _:
            return describe(commit(namespace, name, body))
    raise LookupError(f"No route for {path}")


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self.reply(None)

    def do_POST(self):
        self.reply(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))

    def reply(self, body):
        try:
            status, text = 200, answer(self.path, body)
        except Exception as error:
            status, text = 500, json.dumps({"error": repr(error)})
        content = text.encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)


class Server(ThreadingHTTPServer):
    # The default of 5 would make some of a round's connections wait a second.
    request_queue_size = 128


server = Server(("127.0.0.1", 0), Handler)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
