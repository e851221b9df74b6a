"""Peers for the supervised jobs that the yardstick lacks. Each prints its time and its answer as JSON."""

import argparse
import json
import time

import numpy as np
import polars as pl

from bench.case import Json

# Queries to a block: the fastest of the powers of two.
BLOCK = 16


def lwlr(train: str, queries: str, bandwidth: str) -> Json:
    """Distances and every query's normal equations as matrix products, with no loop over queries or rows."""
    table, points = pl.read_csv(train).to_numpy(), pl.read_csv(queries).to_numpy()
    x, y = table[:, :-1], table[:, -1]
    terms = np.column_stack([np.ones(len(x)), x, y])
    upper = np.triu_indices(terms.shape[1])
    products = terms[:, upper[0]] * terms[:, upper[1]]
    lifted = np.vstack([x.T, -(x * x).sum(axis=1) / 2, np.ones(len(x))]) / float(bandwidth) ** 2
    asked = np.column_stack([points, np.ones(len(points)), -(points * points).sum(axis=1) / 2])
    sums = np.empty((len(points), terms.shape[1], terms.shape[1]))
    for start in range(0, len(points), BLOCK):
        weights = asked[start : start + BLOCK] @ lifted
        block = np.exp(weights, out=weights) @ products
        sums[start : start + BLOCK, upper[0], upper[1]] = block
        sums[start : start + BLOCK, upper[1], upper[0]] = block
    fits = np.linalg.solve(sums[:, :-1, :-1], sums[:, :-1, -1:])[:, :, 0]
    return {"predictions": (fits[:, 0] + (fits[:, 1:] * points).sum(axis=1)).tolist()}


def copy(source: str, target: str) -> Json:
    """Reading a table and writing it again, which is the least that a prediction does."""
    table = pl.read_csv(source)
    table.write_csv(target)
    return {"rows": len(table)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["lwlr", "copy"])
    parser.add_argument("arguments", nargs="+")
    options = parser.parse_args()
    start = time.perf_counter()
    answer = lwlr(*options.arguments) if options.job == "lwlr" else copy(*options.arguments)
    print(json.dumps({"total_s": time.perf_counter() - start} | answer))


if __name__ == "__main__":
    main()
