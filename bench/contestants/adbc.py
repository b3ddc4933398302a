"""python adbc.py URL PATH READER makes the table t from a CSV file, and prints how long that took from before the imports."""
import json
import sys
import time

started = time.perf_counter()
import adbc_driver_postgresql.dbapi
import pyarrow.csv

url, path, reader = sys.argv[1:]
with adbc_driver_postgresql.dbapi.connect(url) as connection, connection.cursor() as cursor:
    cursor.adbc_ingest("t", getattr(pyarrow.csv, reader)(path), mode="create")
    connection.commit()
print(json.dumps({"ms": 1000 * (time.perf_counter() - started)}))
