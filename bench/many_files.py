"""Usage: many_files.py FORMAT ROOT COUNT. Makes the table ROOT/db/many, whose COUNT data files hold one row each."""

import json
import os
import sys
import uuid

import pyarrow as pa
import pyarrow.parquet as pq

format, root, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
folder = f"{root}/db/many"
schema = pa.schema([("id", pa.int64()), ("day", pa.int32())])


def data_files():
    """Copies of one file, since a writer would take minutes over so many. Gives each one's day, path and size."""
    sink = pa.BufferOutputStream()
    pq.write_table(pa.table([[1]], pa.schema([pa.field("id", pa.int64(), metadata={"PARQUET:field_id": "1"})])), sink)
    content = sink.getvalue().to_pybytes()
    for number in range(count):
        day = number // 100
        path = f"data/day={day}/part-{number:05}-{uuid.uuid4()}-c000.parquet"
        os.makedirs(os.path.dirname(f"{folder}/{path}"), exist_ok=True)
        with open(f"{folder}/{path}", "wb") as file:
            file.write(content)
        yield day, path, len(content)


def delta():
    from deltalake import DeltaTable

    DeltaTable.create(folder, schema, partition_by=["day"])
    stats = json.dumps({"numRecords": 1, "minValues": {"id": 1}, "maxValues": {"id": 1}, "nullCount": {"id": 0}})
    with open(f"{folder}/_delta_log/{1:020}.json", "w") as log:
        for day, path, size in data_files():
            add = {"path": path, "partitionValues": {"day": str(day)}, "size": size, "stats": stats}
            print(json.dumps({"add": {**add, "modificationTime": 1700000000000, "dataChange": True}}), file=log)
    DeltaTable(folder).create_checkpoint()


def iceberg():
    from pyiceberg.catalog import load_catalog
    from pyiceberg.manifest import DataFile, DataFileContent, FileFormat
    from pyiceberg.typedef import Record

    catalog = load_catalog("bench", type="sql", uri=f"sqlite:///{root}/catalog.db", warehouse=f"file://{root}")
    catalog.create_namespace("db")
    table = catalog.create_table("db.many", schema)
    table.update_spec().add_identity("day").commit()
    with table.transaction() as transaction, transaction.update_snapshot().fast_append() as append:
        for day, path, size in data_files():
            file = DataFile.from_args(
                content=DataFileContent.DATA,
                file_path=f"file://{folder}/{path}",
                file_format=FileFormat.PARQUET,
                partition=Record(day),
                record_count=1,
                file_size_in_bytes=size,
            )
            file.spec_id = table.spec().spec_id
            append.append_data_file(file)


{"delta": delta, "iceberg": iceberg}[format]()
