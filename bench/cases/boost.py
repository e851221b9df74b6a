"""Gradient-boosted trees."""

from pathlib import Path

import numpy as np
import polars as pl

from bench.case import Case, Workload


def interactions(out: Path, seed: int, scale: float) -> list[Path]:
    """1M rows of 32 columns, and 100k to test on. Two classes follow products, waves and steps of 20 of them."""
    rng = np.random.default_rng(seed)
    paths = [out / "interactions.csv", out / "interactions.test.csv"]
    for path, rows in zip(paths, (1_000_000, 100_000), strict=True):
        x = rng.normal(size=(max(100, round(rows * scale)), 32))
        odds = x[:, 0] * x[:, 1] + np.sin(2 * x[:, 2]) + np.abs(x[:, 3]) - 0.8 + (x[:, 4] > 0.5) * x[:, 5]
        odds += 0.5 * (x[:, 6] ** 2 - 1) + np.tanh(x[:, 7] + x[:, 8] * x[:, 9]) + 0.2 * x[:, 10:20].sum(axis=1)
        y = (rng.logistic(size=len(x)) < odds).astype(np.int8)
        pl.from_numpy(x, orient="row").with_columns(y=y).write_csv(path, float_precision=4)
    return paths


CASES = [
    Case(
        "boost",
        Workload("interactions", interactions),
        "boost {0} --label y --test {1} --trees 100 --depth 6 --rate 0.1",
        {"LightGBM": "boost lightgbm {0} {1}", "XGBoost": "boost xgboost {0} {1}"},
        lambda ours, peer: bool(ours.summary["test"]["log_loss"] <= peer["log_loss"]),
        2,
    ),
]
