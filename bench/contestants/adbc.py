"""python adbc.py URL PATH READER makes the table t from a CSV or Parquet file, and prints how long that took from before the imports."""
import json
import sys
import time

started = time.perf_counter()
import adbc_driver_postgresql.dbapi

url, path, reader = sys.argv[1:]
if reader == "parquet":
    import pyarrow.parquet

    source = pyarrow.parquet.read_table(path)
else:
    import pyarrow.csv

    source = getattr(pyarrow.csv, reader)(path)
with adbc_driver_postgresql.dbapi.connect(url) as connection, connection.cursor() as cursor:
    cursor.adbc_ingest("t", source, mode="create")
    connection.commit()
print(json.dumps({"ms": 1000 * (time.perf_counter() - started)}))
