"""Word count and an inverted index in polars, for text with capitals and punctuation: `text JOB FILE`."""

import json
import sys
import time

import polars as pl

from bench.case import Json


def words_of(path: str) -> pl.LazyFrame:
    lines = pl.scan_csv(path, separator="\t", has_header=False, quote_char=None, schema={"word": pl.String})
    # Only commas and full stops occur, which spares polars a pattern for words.
    words = pl.col("word").str.to_lowercase().str.replace_many([",", "."], [""]).str.split(" ")
    return lines.with_row_index("line").with_columns(words).explode("word", empty_as_null=False)


def wordcount(path: str) -> Json:
    counts = words_of(path).group_by("word").len().collect(engine="streaming")
    return {"distinct": len(counts), "top": counts.sort("len", "word", descending=[True, False]).head(10).rows()}


def index(path: str) -> Json:
    lists = words_of(path).group_by("word").agg("line").with_columns(pl.col("line").list.unique()).collect()
    return {"terms": len(lists), "postings": int(lists["line"].list.len().sum())}


if __name__ == "__main__":
    start = time.perf_counter()
    result = {"wordcount": wordcount, "index": index}[sys.argv[1]](sys.argv[2])
    print(json.dumps(result | {"total_s": time.perf_counter() - start}))
