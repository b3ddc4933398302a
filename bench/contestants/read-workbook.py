"""python read-workbook.py PATH reads a sheet's rows with calamine, and prints how long that took from before the import."""
import json
import sys
import time

started = time.perf_counter()
from python_calamine import CalamineWorkbook

rows = sum(1 for _ in CalamineWorkbook.from_path(sys.argv[1]).get_sheet_by_index(0).iter_rows())
print(json.dumps({"ms": 1000 * (time.perf_counter() - started), "rows": rows}))
