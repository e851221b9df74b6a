"""Describing three tables, saved in each format."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import polars as pl
from numpy.random import default_rng

from bench import workloads
from bench.case import Answer, Case, Json, Workload, close

Table = Callable[[Path, int, float], pl.DataFrame]


def measurements(out: Path, seed: int, scale: float) -> pl.DataFrame:
    return pl.read_csv(workloads.points(out, seed, scale, rows=1_000_000, dims=32, k=64)[0])


def orders(_out: Path, seed: int, scale: float) -> pl.DataFrame:
    """2M rows of ids, categories, prices, times and free text."""
    rng, n = default_rng(seed), max(2, round(2_000_000 * scale))

    def names(prefix: str, count: int) -> pl.Series:
        return prefix + pl.Series(rng.integers(count, size=n)).cast(pl.String)

    return pl.DataFrame(
        {
            "id": np.arange(n),
            "user": names("u", 300_000),
            "country": names("c", 200),
            "price": rng.lognormal(3, 1, n).round(2),
            "quantity": rng.integers(20, size=n),
            "time": pl.from_epoch(pl.Series(rng.integers(1_600_000_000, 1_700_000_000, n))).cast(pl.String),
            "note": names("aisle ", 1000) + names(", shelf ", 1000),
            "latitude": rng.normal(50, 3, n),
        }
    )


def pixels(_out: Path, seed: int, scale: float) -> pl.DataFrame:
    """60k rows of 784 whole numbers below 256, most of them small."""
    shades = 255 * default_rng(seed).random((max(2, round(60_000 * scale)), 784)) ** 6
    return pl.from_numpy(shades.astype(np.int64), orient="row")


def saved_as(extension: str, make: Table, out: Path, seed: int, scale: float) -> list[Path]:
    frame, saved = make(out, seed, scale), out / f"table.{extension}"
    if extension == "parquet":
        frame.write_parquet(saved, compression="snappy")
    elif extension == "jsonl":
        frame.write_ndjson(saved)
    else:
        frame.write_csv(saved)
    return [saved]


def same_statistics(ours: Answer, peer: Json) -> bool:
    pairs = zip((row for row in ours.rows if row["type"] == "number"), peer["columns"], strict=True)
    return all(
        close(row[key], theirs[key], 1e-9) for row, theirs in pairs for key in ("min", "mean", "deviation", "max")
    )


CASES = [
    Case(
        f"describe-{prefix}{extension}",
        Workload(f"table-{prefix}{extension}", partial(saved_as, extension, make)),
        "describe {0}",
        {"duckdb": "describe {0}"},
        same_statistics,
        1.5 if extension == "parquet" else 1,
    )
    for prefix, make in (("", measurements), ("orders-", orders), ("pixels-", pixels))
    for extension in ("csv", "parquet", "jsonl")
    if (make, extension) != (pixels, "jsonl")
]
