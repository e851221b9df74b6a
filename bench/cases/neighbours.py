"""Nearest neighbours and the feed-forward network."""

import json

from bench import workloads
from bench.case import Answer, Case, Json, Workload


def same_neighbours(ours: Answer, peer: Json) -> bool:
    return bool([int(row["neighbour"]) - 1 for row in ours.rows] == peer["first"])


def no_worse_accuracy(ours: Answer, peer: Json) -> bool:
    return bool(json.loads((ours.out / "scored.json").read_text())["train"]["accuracy"] >= peer["accuracy"])


NETWORK = "mlp {0} --label y --hidden 64 --iterations 3"

CASES = [
    Case(
        "knn",
        Workload("neighbours", workloads.neighbours),
        "knn {0} --query {1} --ignore y -k 10 --top 10",
        {"faiss": "yardstick knn faiss {0} {1}"},
        same_neighbours,
        2,
    ),
    Case(
        "mlp",
        Workload("classification", workloads.classification),
        NETWORK,
        {"scikit-learn float32": "yardstick mlp sklearn {0} --iterations 3 --float32"},
        no_worse_accuracy,
        3,
        # Neither side's scoring is timed.
        before=[NETWORK + " --train-metrics --summary {out}/scored.json"],
    ),
]
