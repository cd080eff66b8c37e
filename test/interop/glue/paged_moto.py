"""Moto's Glue on loopback. Moto answers a listing whole, so this cuts each into pages of two, as Glue may."""

import json

from moto.server import create_backend_app
from werkzeug.serving import make_server
from werkzeug.wrappers import Request

LISTS = {"GetDatabases": "DatabaseList", "GetTables": "TableList", "GetPartitions": "Partitions"}
moto = create_backend_app("glue").test_client()


@Request.application
def app(request):
    action = request.headers["X-Amz-Target"].split(".")[1]
    body = json.loads(request.get_data())
    start = int(body.pop("NextToken", 0))
    print(action, start)
    headers = {key: value for key, value in request.headers if key not in ("Content-Length", "Host")}
    reply = moto.post("/", base_url="https://glue.us-east-1.amazonaws.com", data=json.dumps(body), headers=headers)
    if action in LISTS and reply.status_code == 200:
        items = json.loads(reply.get_data())[LISTS[action]]
        more = {"NextToken": str(start + 2)} if len(items) > start + 2 else {}
        reply.set_data(json.dumps({LISTS[action]: items[start : start + 2], **more}))
        reply.headers.pop("x-amz-crc32", None)
    return reply


server = make_server("127.0.0.1", 0, app)
print(f"ready at http://127.0.0.1:{server.port}")
server.serve_forever()
