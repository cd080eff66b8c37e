"""Random rows for any Iceberg schema, and one form for what three engines read back."""

import datetime as dt
import decimal
import math
import uuid

import pyarrow as pa
from pyiceberg import types as t
from pyiceberg.io.pyarrow import schema_to_pyarrow

REGIONS = [None, "", "null", "a/b=c", "a b+c", "é%20", "o'k"]
TEXTS = ["", "a", "zebra" * 4, "é" * 17, "😀 smile", "x" * 300, "\U0010ffff" * 17, "Zz"]
EPOCH = dt.datetime(1970, 1, 1)


def value(rng, kind, name=""):
    if name == "region":
        return rng.choice(REGIONS)
    if rng.random() < 0.15:
        return None
    if isinstance(kind, t.StructType):
        return {field.name: value(rng, field.field_type) for field in kind.fields}
    if isinstance(kind, t.ListType):
        return [value(rng, kind.element_type) for _ in range(rng.randrange(3))]
    if isinstance(kind, t.MapType):
        return [(f"k{i}", value(rng, kind.value_type)) for i in range(rng.randrange(3))]
    if isinstance(kind, t.DecimalType):
        return decimal.Decimal(f"{rng.randint(1 - 10**kind.precision, 10**kind.precision - 1)}E-{kind.scale}")
    moment = EPOCH + dt.timedelta(microseconds=rng.randint(-(10**11), 10**11))
    number = rng.choice([math.nan, math.inf, -0.0, 0.0, rng.randint(-4000, 4000) / 4, rng.randint(-4000, 4000) / 4])
    return {
        "boolean": rng.random() < 0.5,
        "int": rng.choice([rng.randint(-5, 5), rng.randint(-(2**30), 2**30)]),
        "long": rng.randint(-(2**62), 2**62),
        "float": number,
        "double": number,
        "string": rng.choice(TEXTS) + rng.choice(["", "q"]),
        "binary": rng.choice([b"", b"\xff" * 20, rng.randbytes(5)]),
        "date": moment.date(),
        "timestamp": moment,
        "timestamptz": moment.replace(tzinfo=dt.timezone.utc),
        "uuid": rng.randbytes(16),
    }[str(kind)]


def random_rows(rng, schema, ids):
    rows = [{f.name: i if f.name == "id" else value(rng, f.field_type, f.name) for f in schema.fields} for i in ids]
    return pa.Table.from_pylist(rows, schema_to_pyarrow(schema, include_field_ids=False))


def plain(item):
    """Maps and structs both become dictionaries, and a float becomes text, which tells the zeros apart."""
    if hasattr(item, "asDict"):
        item = item.asDict()
    if isinstance(item, list) and item and type(item[0]) is tuple:
        item = dict(item)
    if isinstance(item, dict):
        return {key: plain(each) for key, each in item.items()} or []
    if isinstance(item, list):
        return [plain(each) for each in item]
    if isinstance(item, dt.datetime) and item.tzinfo:
        return item.astimezone(dt.timezone.utc).replace(tzinfo=None)
    if isinstance(item, (float, uuid.UUID)):
        return str(item)
    return bytes(item) if isinstance(item, bytearray) else item


def by_id(rows):
    return sorted(map(plain, rows), key=lambda row: row["id"])
