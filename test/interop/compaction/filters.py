"""Conditions on the edges of a table's values, which a reader answers wrongly if a file's statistics are wrong."""

import datetime as dt
import operator
from dataclasses import dataclass

from pyiceberg import expressions as e
from pyiceberg import types as t

COMPARISONS = {
    "=": (operator.eq, e.EqualTo),
    "<=": (operator.le, e.LessThanOrEqual),
    ">=": (operator.ge, e.GreaterThanOrEqual),
}


@dataclass
class Filter:
    path: tuple
    kind: str
    test: str
    value: object = None

    def sql(self, engine):
        column = ".".join(self.path)
        if self.test in ("is null", "is not null"):
            return f"{column} {self.test}"
        if self.test == "nan":
            return f"isnan({column})"
        text = str(self.value).replace("'", "\\'" if engine == "spark" else "''")
        names = {"timestamp": "timestamp_ntz", "timestamptz": "timestamp"} if engine == "spark" else {}
        return f"{column} {self.test} cast('{text}' as {names.get(self.kind, self.kind)})"

    def expression(self):
        column = ".".join(self.path)
        if self.test not in COMPARISONS:
            return {"is null": e.IsNull, "is not null": e.NotNull, "nan": e.IsNaN}[self.test](column)
        value = self.value
        if isinstance(value, dt.date):
            value = value.isoformat() + ("+00:00" if self.kind == "timestamptz" else "")
        return COMPARISONS[self.test][1](column, float(value) if self.kind in ("float", "double") else value)

    def holds(self, row):
        found = at(row, self.path)
        if self.test == "nan":
            return found == "nan"
        if self.test not in COMPARISONS:
            return (found is None) == (self.test == "is null")
        return found is not None and COMPARISONS[self.test][0](found, self.value)


def at(row, path):
    for name in path:
        row = row and row[name]
    return row


def leaves(struct, above=()):
    for field in struct.fields:
        if isinstance(field.field_type, t.StructType):
            yield from leaves(field.field_type, (*above, field.name))
        elif field.field_type.is_primitive:
            yield (*above, field.name), str(field.field_type)


def edge_filters(rng, schema, rows, count):
    found = []
    for path, kind in leaves(schema.as_struct()):
        found += [Filter(path, kind, "is null"), Filter(path, kind, "is not null")]
        values = sorted({at(row, path) for row in rows} - {None})
        if kind in ("float", "double"):
            # Engines disagree on how NaN and the zeros compare.
            values = [each for each in values if each not in ("nan", "inf", "0.0", "-0.0")]
            found += [Filter(path, kind, "nan")] + [Filter(path, kind, "=", each) for each in values[:2]]
        elif values and kind not in ("binary", "uuid"):
            tests = [("<=", values[0]), (">=", values[-1]), ("=", rng.choice(values)), ("=", rng.choice(values))]
            found += [Filter(path, kind, test, each) for test, each in tests]
    return rng.sample(found, count)
