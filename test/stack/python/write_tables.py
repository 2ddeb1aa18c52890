"""Writes Iceberg tables with pyiceberg and Delta tables with delta-rs.

Each line of standard input is a command in JSON, and gets one line in answer. A command names a format, a method of that
format's class, and the method's arguments.
"""

import base64
import datetime
import decimal
import json
import re
import sys
import traceback

import pyarrow as pa

TYPES = {
    "long": pa.int64(),
    "int": pa.int32(),
    "timestamp": pa.timestamp("us", "UTC"),
    "timestamp_ntz": pa.timestamp("us"),
    "date": pa.date32(),
}


def type_of(declared):
    """A name, a list of one type, or a struct's types by name."""
    if isinstance(declared, dict):
        return pa.struct([(name, type_of(each)) for name, each in declared.items()])
    if isinstance(declared, list):
        return pa.list_(type_of(declared[0]))
    if sized := re.fullmatch(r"decimal\((\d+), ?(\d+)\)", declared):
        return pa.decimal128(int(sized[1]), int(sized[2]))
    return TYPES.get(declared) or pa.type_for_alias(declared)


def value_of(given, type):
    if given is None:
        return None
    if pa.types.is_struct(type):
        return {field.name: value_of(given.get(field.name), field.type) for field in type}
    if pa.types.is_list(type) or pa.types.is_large_list(type):
        return [value_of(item, type.value_type) for item in given]
    if pa.types.is_timestamp(type):
        return datetime.datetime.fromisoformat(given)
    if pa.types.is_date(type):
        return datetime.date.fromisoformat(given)
    if pa.types.is_binary(type) or pa.types.is_large_binary(type):
        return base64.b64decode(given)
    if pa.types.is_floating(type):
        return float(given)
    return decimal.Decimal(given) if pa.types.is_decimal(type) else given


def arrow(rows, schema):
    return pa.Table.from_pylist([value_of(row, pa.struct(schema)) for row in rows], schema)


def json_of(value):
    """As Tributary documents its values, with every digit of a decimal."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{json.dumps(name)}:{json_of(item)}" for name, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(json_of, value)) + "]"
    if isinstance(value, decimal.Decimal):
        return format(value, "f")
    if isinstance(value, datetime.datetime):
        return json.dumps(re.sub(r"(\.\d{3})000$", r"\1", value.replace(tzinfo=None).isoformat()) + "Z")
    if isinstance(value, datetime.date):
        return json.dumps(value.isoformat())
    return json.dumps(base64.b64encode(value).decode() if isinstance(value, bytes) else value)


class Iceberg:
    """`table` is `namespace.name`. `catalog` holds pyiceberg's properties of a catalog."""

    catalogs = {}

    def __init__(self, table, catalog):
        from pyiceberg.catalog import load_catalog

        key = json.dumps(catalog)
        if key not in self.catalogs:
            self.catalogs[key] = load_catalog("tests", **catalog)
        self.catalog, self.name = self.catalogs[key], table

    def load(self):
        return self.catalog.load_table(self.name)

    def arrow(self, rows):
        return arrow(rows, self.load().schema().as_arrow())

    def create(self, columns, partitionBy=(), properties=None, identifiers=()):
        self.catalog.create_namespace_if_not_exists(self.name.rpartition(".")[0])
        schema = pa.schema(field.with_nullable(field.name not in identifiers) for field in type_of(columns))
        table = self.catalog.create_table(self.name, schema, properties=properties or {})
        if identifiers:
            with table.update_schema() as update:
                update.set_identifier_fields(*identifiers)
        for column in partitionBy:
            table.update_spec().add_identity(column).commit()

    def append(self, rows):
        self.load().append(self.arrow(rows))

    def overwrite(self, rows, where="true"):
        self.load().overwrite(self.arrow(rows), overwrite_filter=where)

    def delete(self, where):
        self.load().delete(where)

    def merge(self, rows, key):
        self.load().upsert(self.arrow(rows), join_cols=[key])

    def addColumn(self, name, type):
        self.load().update_schema().union_by_name(pa.schema([(name, type_of(type))])).commit()

    def renameColumn(self, name, to):
        self.load().update_schema().rename_column(name, to).commit()

    def dropColumn(self, name):
        self.load().update_schema().delete_column(name).commit()

    def compact(self):
        self.load().overwrite(self.load().scan().to_arrow())

    def expire(self):
        self.load().maintenance.expire_snapshots().older_than(datetime.datetime.now(datetime.UTC)).commit()

    def tag(self, name):
        self.load().manage_snapshots().create_tag(self.load().current_snapshot().snapshot_id, name).commit()

    def drop(self):
        self.catalog.drop_table(self.name)

    def describe(self):
        table = self.load()
        snapshot = table.current_snapshot()
        return {"location": table.location(), "metadata": table.metadata_location, "snapshot": snapshot and str(snapshot.snapshot_id)}

    def read(self):
        return self.load().scan().to_arrow().to_pylist()


class Delta:
    """`table` is a path or a URI. `storage` holds delta-rs's options of a store."""

    def __init__(self, table, storage=None):
        import deltalake

        self.library, self.path, self.storage = deltalake, table, storage

    def load(self):
        return self.library.DeltaTable(self.path, storage_options=self.storage)

    def arrow(self, rows):
        return arrow(rows, pa.schema(self.load().schema().to_arrow()))

    def create(self, columns, partitionBy=None, properties=None):
        schema = pa.schema(type_of(columns))
        self.library.DeltaTable.create(self.path, schema, partition_by=partitionBy, configuration=properties, storage_options=self.storage)

    def append(self, rows):
        self.library.write_deltalake(self.load(), self.arrow(rows), mode="append")

    def overwrite(self, rows, where=None):
        self.library.write_deltalake(self.load(), self.arrow(rows), mode="overwrite", predicate=where)

    def delete(self, where):
        self.load().delete(where)

    def merge(self, rows, key):
        merging = self.load().merge(self.arrow(rows), f"old.{key} = new.{key}", source_alias="new", target_alias="old")
        merging.when_matched_update_all().when_not_matched_insert_all().execute()

    def addColumn(self, name, type):
        self.load().alter.add_columns(self.library.Schema.from_arrow(pa.schema([(name, type_of(type))])).fields)

    def compact(self):
        self.load().optimize.compact()

    def checkpoint(self):
        self.load().create_checkpoint()

    def expire(self):
        self.checkpoint()
        self.load().cleanup_metadata()
        self.load().vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)

    def describe(self):
        return {"location": self.path, "snapshot": str(self.load().version())}

    def read(self):
        query = self.library.QueryBuilder().register("t", self.load()).execute("select * from t")
        return pa.table(query.read_all()).to_pylist()


for line in sys.stdin:
    try:
        command = json.loads(line, parse_float=decimal.Decimal)
        table = {"iceberg": Iceberg, "delta": Delta}[command["format"]](**command["address"])
        answer = {"result": getattr(table, command["method"])(**command["arguments"])}
    except Exception:
        answer = {"error": traceback.format_exc()}
    print(json_of(answer), flush=True)
