"""Writes one small table of numbers in every format. Run it here, with pandas, pyarrow, SciPy and openpyxl."""

import datetime

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse

random = np.random.default_rng(1)
x = random.normal(size=(40, 3)) * [1, 2, 5] * (random.random((40, 3)) < 0.6)
frame = pd.DataFrame(x, columns=["c1", "c2", "c3"])

for suffix in ["", ".bz2", ".xz", ".zip"]:
    frame.to_csv("points.csv" + suffix, index=False)
frame.to_excel("points.xlsx", index=False)
frame.to_json("points.json", orient="records", indent=1, double_precision=15)
np.save("points.npy", x)
np.save("points-fortran.npy", np.asfortranarray(x.astype(">f8")))
scipy.io.mmwrite("points.mtx", scipy.sparse.csc_matrix(x), precision=17)
scipy.io.mmwrite("points-dense.mtx", x, precision=17)

# Spark ML's layout for a vector: sparse (type 0) in two rows of three.
vector = pa.struct([("type", pa.int8()), ("size", pa.int32()), ("indices", pa.list_(pa.int32())), ("values", pa.list_(pa.float64()))])
vectors = [
    {"type": 0, "size": 3, "indices": np.flatnonzero(row), "values": row[row != 0]} if i % 3 else {"type": 1, "values": row}
    for i, row in enumerate(x)
]
pq.write_table(pa.table({"features": pa.array(vectors, vector)}), "points-vectors.parquet", row_group_size=25)

pq.write_table(pa.table({"x": [1, 2], "note": pa.nulls(2)}), "nulls.parquet")

book = openpyxl.Workbook()
book.active.append(["See the next sheet"])
sheet = book.create_sheet("Sales")
sheet["B1"] = "Sales by day"
for row, cells in enumerate(
    [
        ["day", "at", "paid", "share", "id", "note"],
        [datetime.date(2024, 3, 4), datetime.datetime(2024, 3, 4, 9, 30, 15), True, 0.125, 1234567890123456, 'a, "b"'],
        [datetime.date(2024, 3, 5), datetime.time(18, 5), False, 1.234, 1234567890123457, "007"],
    ],
    start=3,
):
    for column, value in enumerate(cells, start=2):
        sheet.cell(row, column, value)
sheet["E4"].number_format = "0%"
book.save("sales.xlsx")
