"""Writes a query's rows in the format that a file's name asks for, or times DuckDB's own Parquet to JSON.

    duckdb-files.py write QUERY FILE...
    duckdb-files.py convert FILE
"""
import sys
import time

import duckdb

database = duckdb.connect(config={"threads": 1})

if sys.argv[1] == "convert":
    began = time.process_time()
    database.execute(f"COPY (FROM read_parquet('{sys.argv[2]}')) TO '/dev/null' (FORMAT json, USE_TMP_FILE false)")
    print(time.process_time() - began)
else:
    import pyarrow.orc
    import pyarrow.parquet

    result = database.sql(sys.argv[2]).to_arrow_table()
    for path in sys.argv[3:]:
        if path.endswith(".parquet"):
            pyarrow.parquet.write_table(result, path, compression="snappy")
        elif path.endswith(".orc"):
            pyarrow.orc.write_table(result, path, compression="snappy", stripe_size=128 * 2**20)
        else:
            database.execute(f"COPY (FROM result) TO '{path}'")
