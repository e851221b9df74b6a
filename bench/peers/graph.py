"""The yardstick's SciPy jobs on a graph whose ids are strings, which polars numbers as it reads them.

python -m bench.peers.graph pagerank|components FILE
"""

from __future__ import annotations

import json
import sys
from unittest.mock import patch

import numpy as np
import polars as pl

from bench.peers import yardstick


def run(job: str, path: str) -> yardstick.Result:
    ids, kept = pl.Categories("ids"), []

    def numbered_edges(path: str) -> tuple[yardstick.Array, yardstick.Array, int]:
        edges = yardstick._scan_tsv(path, source=pl.Categorical(ids), target=pl.Categorical(ids)).collect()
        kept.append(edges)  # The numbers stand for their ids only while a frame uses them.
        source, target = (edges[end].to_physical().to_numpy().view(np.int32) for end in edges.columns)
        return source, target, int(max(source.max(), target.max())) + 1

    with patch.object(yardstick, "_edges", numbered_edges):
        result = yardstick.PEERS[job]["scipy"](yardstick.Task([path]))
    return result | {"top": [[ids[node], rank] for node, rank in result.get("top", [])]}


if __name__ == "__main__":
    print(json.dumps(run(*sys.argv[1:])))
