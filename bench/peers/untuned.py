"""PCA of a table in any form that polars reads, and a whole word count written to a file.

python -m bench.peers.untuned pca FILE | wordcount FILE OUT
"""

import json
import sys
from collections.abc import Callable
from pathlib import Path

from bench.peers.yardstick import Clock, Result

# isort: split
# The yardstick must come first, to free OpenBLAS from the environment.
import numpy as np
import polars as pl

READERS: dict[str, Callable[[str], pl.DataFrame]] = {".parquet": pl.read_parquet, ".jsonl": pl.read_ndjson}


def pca(path: str) -> Result:
    clock = Clock()
    x = READERS.get(Path(path).suffix, pl.read_csv)(path).to_numpy()
    clock.loaded()
    mean = x.mean(axis=0)
    variances, _ = np.linalg.eigh((x.T @ x - len(x) * np.outer(mean, mean)) / (len(x) - 1))
    return clock.stop() | {"variances": variances[::-1][:10].tolist()}


def wordcount(path: str, out: str) -> Result:
    clock = Clock()
    lines = pl.scan_csv(path, separator="\t", has_header=False, quote_char=None, schema={"word": pl.String})
    words = lines.select(pl.col("word").str.split(" ")).explode("word", empty_as_null=False)
    counts = words.group_by("word").len("count").sort("count", "word", descending=[True, False])
    counts.collect(engine="streaming").write_csv(out)
    return clock.stop()


if __name__ == "__main__":
    print(json.dumps(pca(sys.argv[2]) if sys.argv[1] == "pca" else wordcount(*sys.argv[2:4])))
