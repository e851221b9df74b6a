"""PCA, ICA and topics."""

import math
from functools import partial

from bench import workloads
from bench.case import Answer, Case, Json, Workload, close

POINTS = Workload("points32", partial(workloads.points, rows=1_000_000, dims=32, k=64))
WIDE_POINTS = Workload("points784", partial(workloads.points, rows=30_000, dims=784, k=10))


def same_variances(ours: Answer, peer: Json) -> bool:
    return all(close(row["variance"], theirs, 1e-9) for row, theirs in zip(ours.rows, peer["variances"], strict=True))


def same_directions(ours: Answer, peer: Json) -> bool:
    def cosine(a: list[float], b: list[float]) -> float:
        return math.fsum(x * y for x, y in zip(a, b, strict=True)) / math.hypot(*a) / math.hypot(*b)

    rows = [[float(cell) for cell in list(row.values())[1:]] for row in ours.rows]
    return all(any(abs(cosine(row, theirs)) > 0.999 for row in rows) for theirs in peer["unmixing"])


def no_worse_perplexity(ours: Answer, peer: Json) -> bool:
    return bool(ours.summary["perplexity"] <= peer["perplexity"])


CASES = [
    Case("pca", POINTS, "pca {0} -k 10", {"numpy": "yardstick pca numpy {0}"}, same_variances, 2.5),
    Case("pca-784", WIDE_POINTS, "pca {0} -k 10", {"numpy": "yardstick pca numpy {0}"}, same_variances, 2),
    Case(
        "ica",
        Workload("signals", workloads.signals),
        "ica {0}",
        {"scikit-learn": "yardstick ica sklearn {0}", "scikit-learn float32": "yardstick ica sklearn {0} --float32"},
        same_directions,
        3,
    ),
    Case(
        "topics",
        Workload("topics", workloads.topics),
        "topics {0} -k 20 --keep-all-words",
        {"scikit-learn": "yardstick lda sklearn {0} --k 20"},
        no_worse_perplexity,
        10,
    ),
]
