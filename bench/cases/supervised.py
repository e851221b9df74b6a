"""Regression, linear classifiers, naive Bayes and prediction."""

from pathlib import Path

import numpy as np
import polars as pl

from bench import workloads
from bench.case import Answer, Case, Json, Workload, close


def surface(out: Path, seed: int, scale: float) -> list[Path]:
    """100k noisy points on a smooth surface over 4 columns, and 5k queries."""
    rng = np.random.default_rng(seed)
    x, queries = (rng.uniform(0, 4, (max(1, round(rows * scale)), 4)) for rows in (100_000, 5_000))
    y = np.sin(x[:, 0]) * x[:, 1] + np.cos(x[:, 2] + x[:, 3]) + rng.normal(0, 0.1, len(x))
    paths = [out / "surface.csv", out / "surface.query.csv"]
    pl.from_numpy(x, orient="row").with_columns(y=y).write_csv(paths[0], float_precision=6)
    pl.from_numpy(queries, orient="row").write_csv(paths[1], float_precision=6)
    return paths


REGRESSION = Workload("regression", workloads.regression)
CLASSIFICATION = Workload("classification", workloads.classification)
LABELLED_TEXT = Workload("labelled_text", workloads.labelled_text)
SURFACE = Workload("surface", surface)


def all_close(ours: Answer, column: str, theirs: list[float]) -> bool:
    values = [float(row[column]) for row in ours.rows]
    return len(values) == len(theirs) and bool(np.allclose(values, theirs, rtol=0, atol=1e-8))


def same_line(ours: Answer, peer: Json) -> bool:
    return all_close(ours, "coefficient", [peer["intercept"], *peer["coefficients"]])


def same_objective(ours: Answer, peer: Json) -> bool:
    # The peers stop sooner, and liblinear penalises its intercept.
    return close(ours.summary["objective"] / ours.summary["rows"], peer["objective"], 1e-5)


CASES = [
    Case("linreg", REGRESSION, "linreg {0} --label y", {"numpy": "yardstick linreg numpy {0}"}, same_line, 2),
    Case(
        "logreg",
        CLASSIFICATION,
        "logreg {0} --label y --top 10",
        {"scikit-learn": "yardstick logreg newton-cholesky {0} --float32"},
        same_objective,
        2,
    ),
    Case(
        "svm",
        CLASSIFICATION,
        "svm {0} --label y --top 10",
        {"liblinear": "yardstick svm liblinear {0}"},
        same_objective,
        10,
    ),
    Case(
        "bayes",
        LABELLED_TEXT,
        "bayes {0} --no-header --label 1 --text 2 --top 10",
        {"DuckDB": "yardstick bayes duckdb {0} {1}"},
        lambda ours, peer: bool(ours.summary["terms"] == peer["terms"]),
        3,
    ),
    Case(
        "lwlr",
        SURFACE,
        "lwlr {0} --label y --query {1} --bandwidth 0.4",
        {"numpy": "supervised lwlr {0} {1} 0.4"},
        lambda ours, peer: all_close(ours, "prediction", peer["predictions"]),
        5,
    ),
    Case(
        "predict",
        CLASSIFICATION,
        "predict {0} --model {out}/model -o {out}/ours.csv",
        {"polars": "supervised copy {0} {out}/theirs.csv"},
        lambda ours, peer: bool(ours.summary["rows"] == peer["rows"]),
        0.5,
        before=["logreg {0} --label y --model {out}/model"],
    ),
]
