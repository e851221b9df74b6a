"""Describing one table, saved in each format."""

from functools import partial
from pathlib import Path

import polars as pl

from bench import workloads
from bench.case import Answer, Case, Json, Workload, close


def saved_as(extension: str, out: Path, seed: int, scale: float) -> list[Path]:
    path = workloads.points(out, seed, scale, rows=1_000_000, dims=32, k=64)[0]
    saved = path.with_suffix("." + extension)
    if extension == "parquet":
        pl.read_csv(path).write_parquet(saved, compression="snappy")
    elif extension == "jsonl":
        pl.read_csv(path).write_ndjson(saved)
    return [saved]


def same_statistics(ours: Answer, peer: Json) -> bool:
    pairs = zip(ours.rows, peer["columns"], strict=True)
    return all(
        close(row[key], theirs[key], 1e-9) for row, theirs in pairs for key in ("min", "mean", "deviation", "max")
    )


CASES = [
    Case(
        f"describe-{extension}",
        Workload(f"table-{extension}", partial(saved_as, extension)),
        "describe {0}",
        {"duckdb": "describe {0}"},
        same_statistics,
        1,
    )
    for extension in ("csv", "parquet", "jsonl")
]
