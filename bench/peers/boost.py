"""100 boosted trees of depth 6 at a rate of 0.1. Prints the time and the log loss on a test file as JSON."""

import argparse
import json
import time

import lightgbm
import numpy as np
import polars as pl
import xgboost
from numpy.typing import NDArray

Floats = NDArray[np.float32]


def read(path: str) -> tuple[Floats, Floats]:
    table = pl.read_csv(path)
    return table.drop("y").cast(pl.Float32).to_numpy(order="c"), table["y"].cast(pl.Float32).to_numpy()


def by_lightgbm(x: Floats, y: Floats, test: Floats) -> Floats:
    options = {"objective": "binary", "max_depth": 6, "num_leaves": 64, "use_quantized_grad": True, "verbose": -1}
    return np.asarray(lightgbm.train(options | {"learning_rate": 0.1}, lightgbm.Dataset(x, y), 100).predict(test))


def by_xgboost(x: Floats, y: Floats, test: Floats) -> Floats:
    options = {"objective": "binary:logistic", "max_depth": 6, "eta": 0.1}
    return np.asarray(xgboost.train(options, xgboost.QuantileDMatrix(x, y), 100).inplace_predict(test))


def main() -> None:
    peers = {"lightgbm": by_lightgbm, "xgboost": by_xgboost}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=peers)
    parser.add_argument("train")
    parser.add_argument("test")
    options = parser.parse_args()
    start = time.perf_counter()
    test, truth = read(options.test)
    p = peers[options.peer](*read(options.train), test)
    loss = -np.log(np.where(truth == 1, p, 1 - p)).mean(dtype=np.float64)
    print(json.dumps({"total_s": time.perf_counter() - start, "log_loss": float(loss)}))


if __name__ == "__main__":
    main()
