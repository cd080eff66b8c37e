"""PyIceberg. Arguments: `tour URI`, or `append URI FIRST COUNT`, which appends rows to default.shared one by one."""

import sys

import pyarrow as pa
from hive_metastore.ttypes import MetaException
from pyiceberg.catalog import load_catalog
from pyiceberg.exceptions import CommitFailedException, NamespaceNotEmptyError, NoSuchTableError

action, uri, *numbers = sys.argv[1:]
catalog = load_catalog("lake", type="hive" if uri.startswith("thrift") else "rest", uri=uri)


def fails(error, call, *arguments):
    try:
        call(*arguments)
    except error:
        return True
    return False


def append(row_id):
    for _ in range(200):
        try:
            return catalog.load_table("default.shared").append(pa.table({"id": [row_id]}))
        except CommitFailedException:
            pass
        except MetaException as error:
            assert "The table has been modified" in error.message, error
    raise AssertionError("Every attempt lost its race")


def tour():
    rows = pa.table({"id": [1, 2]})
    catalog.create_namespace("py", {"comment": "From Python"})
    catalog.update_namespace_properties("py", updates={"team": "a"})
    assert catalog.load_namespace_properties("py")["team"] == "a"
    table = catalog.create_table("py.visits", rows.schema)
    table.append(rows)
    table.update_schema().union_by_name(pa.schema([("note", pa.string())])).commit()
    assert catalog.rename_table("py.visits", "py.calls").scan().to_arrow().shape == (2, 2)
    assert catalog.create_table("py.visits", rows.schema).scan().count() == 0
    assert catalog.list_tables("py") == [("py", "calls"), ("py", "visits")]
    file = catalog.load_table("py.calls").metadata_location
    catalog.drop_table("py.calls")
    assert fails(NoSuchTableError, catalog.load_table, "py.calls")
    assert catalog.register_table("py.back", file).scan().count() == 2
    assert fails(NamespaceNotEmptyError, catalog.drop_namespace, "py")


if action == "tour":
    tour()
else:
    first, count = map(int, numbers)
    for each in range(first, first + count):
        append(each)
