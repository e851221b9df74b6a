"""Writes one small table as Parquet with pyarrow, DuckDB, polars and Spark, for the tests of package table.

Usage: python bench/parquet_fixtures.py table/testdata/parquet

expected.csv holds the cells that Quarry should find in every file.
"""

import csv
import datetime
import decimal
import importlib
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

ROWS = 140  # more than one block of the delta encodings

duckdb, polars, pa, pq, spark_sql = map(
    importlib.import_module, ["duckdb", "polars", "pyarrow", "pyarrow.parquet", "pyspark.sql"]
)

SCHEMA = pa.schema(
    [
        ("name", pa.string()),
        ("small", pa.int32()),
        ("big", pa.int64()),
        ("x", pa.float64()),
        ("single", pa.float32()),
        ("price", pa.decimal128(9, 2)),
        ("wide", pa.decimal128(30, 4)),
        ("flag", pa.bool_()),
        ("day", pa.date32()),
        ("moment", pa.timestamp("us")),
        ("vector", pa.list_(pa.float64())),
        ("tags", pa.list_(pa.string())),
        ("place", pa.struct([("floor", pa.int64()), ("room", pa.string())])),
        ("grid", pa.list_(pa.list_(pa.int32()))),
    ]
)


def make_row(i: int) -> dict[str, Any]:
    row = {
        "name": ["plum", "007", "prune, dried", "梅"][i % 4] + str(i % 3),
        "small": i * i % 201 - 100,
        "big": (2**62 + i) * (-1) ** i,
        "x": i % 40 / 10 + 0.05,
        "single": i % 9 / 4 + 0.125,
        "price": decimal.Decimal(i % 30 * 7 - 50).scaleb(-2),
        "wide": decimal.Decimal((i % 7 - 3) * 10**24 + 1).scaleb(-4),
        "flag": i % 3 == 0,
        "day": datetime.date(1969, 12, 25) + datetime.timedelta(i % 20),
        "moment": datetime.datetime.fromisoformat("1969-12-31T23:59:50.000001") + datetime.timedelta(seconds=i % 20),
        "vector": [i % 5 + 0.5, None if i % 17 == 4 else -1.5, i % 2 + 0.25],
        "tags": ["a", 'b"', "c"][: i % 4],
        "place": {"floor": i % 6, "room": None if i % 5 == 0 else "r" + str(i % 4)},
        "grid": [[i % 2], []],
    }
    return {name: None if i % 19 == column + 1 else value for column, (name, value) in enumerate(row.items())}


def expected_cells(row: dict[str, Any]) -> dict[str, Any]:
    cells = {name: row[name] for name in SCHEMA.names[:10]}
    cells["flag"] = None if row["flag"] is None else json.dumps(row["flag"])
    cells["moment"] = row["moment"] and row["moment"].isoformat()
    cells |= {f"vector_{k + 1}": value for k, value in enumerate(row["vector"] or [None] * 3)}
    cells["tags"] = None if row["tags"] is None else json.dumps(row["tags"], separators=(",", ":"))
    return cells | {f"place.{name}": (row["place"] or {}).get(name) for name in ("floor", "room")}


def write_with_pyarrow(table: Any, folder: Path) -> None:
    lean = {"store_schema": False, "write_statistics": False}
    pq.write_table(table, folder / "pyarrow.parquet")
    codecs = ["none", "gzip", "brotli", "lz4", "zstd"]
    leaves = [column.path for column in pq.ParquetFile(folder / "pyarrow.parquet").schema]
    pq.write_table(
        table,
        folder / "pyarrow-pages.parquet",
        compression={leaf: codecs[i % len(codecs)] for i, leaf in enumerate(leaves)},
        row_group_size=100,
        data_page_size=64,
        write_batch_size=32,
        dictionary_pagesize_limit=64,
        write_page_checksum=True,
        use_deprecated_int96_timestamps=True,
        **lean,
    )
    encodings = {
        "DELTA_BINARY_PACKED": ["small", "big", "day", "moment"],
        "DELTA_BYTE_ARRAY": ["name", "wide"],
        "DELTA_LENGTH_BYTE_ARRAY": ["place.room"],
        "BYTE_STREAM_SPLIT": ["x", "single", "price"],
    }
    pq.write_table(
        table,
        folder / "pyarrow-v2.parquet",
        data_page_version="2.0",
        compression="zstd",
        use_dictionary=False,
        column_encoding={name: encoding for encoding, names in encodings.items() for name in names},
        **lean,
    )


def write_with_spark(folder: Path) -> None:
    spark = spark_sql.SparkSession.builder.master("local[1]").config("spark.ui.enabled", "false").getOrCreate()
    for name, legacy in [("spark", False), ("spark-legacy", True)]:
        spark.conf.set("spark.sql.parquet.writeLegacyFormat", legacy)
        with tempfile.TemporaryDirectory() as scratch:
            spark.read.parquet(str(folder / "pyarrow.parquet")).write.parquet(scratch + "/out")
            shutil.copy(next(Path(scratch).glob("out/part-*")), folder / f"{name}.parquet")
    spark.stop()


def main() -> None:
    folder = Path(sys.argv[1])
    rows = [make_row(i) for i in range(ROWS)]
    with (folder / "expected.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, list(expected_cells(rows[0])), lineterminator="\n")
        writer.writeheader()
        writer.writerows(map(expected_cells, rows))
    table = pa.Table.from_pylist(rows, SCHEMA)
    write_with_pyarrow(table, folder)
    duckdb.from_arrow(table).write_parquet(str(folder / "duckdb.parquet"))
    polars.from_arrow(table).write_parquet(folder / "polars.parquet")
    write_with_spark(folder)


if __name__ == "__main__":
    main()
