"""Spectral co-clustering of pairs of whole numbers, with polars and scikit-learn.

python -m bench.peers.cocluster GROUPS PAIRS PLANTED
"""

from __future__ import annotations

import json
import sys

import numpy as np
import polars as pl
from scipy.sparse import csr_array
from sklearn.cluster import SpectralCoclustering
from sklearn.metrics import adjusted_rand_score

from bench.peers.yardstick import Clock, Result, _scan_tsv


def run(groups: str, pairs: str, planted: str) -> Result:
    clock = Clock()
    frame = _scan_tsv(pairs, row=pl.Int32, column=pl.Int32).collect()
    matrix = csr_array((np.ones(len(frame)), (frame["row"].to_numpy(), frame["column"].to_numpy())))
    clock.loaded()
    model = SpectralCoclustering(int(groups), random_state=1).fit(matrix)
    times, truth = clock.stop(), np.load(planted)
    found = {"row": model.row_labels_, "column": model.column_labels_}
    return times | {"planted": planted, "rand": min(adjusted_rand_score(truth[a], found[a]) for a in found)}


if __name__ == "__main__":
    print(json.dumps(run(*sys.argv[1:])))
