"""Degrees and backlinks of a graph with whole numbers for ids, by polars.

python -m bench.peers.links degrees|backlinks FILE
"""

import json
import sys
import time

import polars as pl

from bench.case import Json


def degrees(edges: pl.LazyFrame) -> Json:
    distinct = edges.unique()
    ends = {"in": "target", "out": "source"}
    counts = pl.collect_all([distinct.group_by(end).len("degree").group_by("degree").len() for end in ends.values()])
    return {name: dict(frame.rows()) for name, frame in zip(ends, counts, strict=True)}


def backlinks(edges: pl.LazyFrame) -> Json:
    lists = edges.group_by("target").agg(pl.col("source").unique())
    top = lists.sort(pl.col("source").list.len(), "target", descending=[True, False]).head(10)
    return {"top": top.with_columns(pl.col("source").list.sort()).collect().rows()}


if __name__ == "__main__":
    start = time.perf_counter()
    job = degrees if sys.argv[1] == "degrees" else backlinks
    answer = job(pl.scan_csv(sys.argv[2], separator="\t", has_header=False, new_columns=["source", "target"]))
    print(json.dumps(answer | {"total_s": time.perf_counter() - start}))
