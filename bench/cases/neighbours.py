"""Nearest neighbours and the feed-forward network."""

import json

from bench import workloads
from bench.case import Answer, Case, Json, Workload


def same_neighbours(ours: Answer, peer: Json) -> bool:
    """In float32, two that nearly tie may swap."""
    return {int(row["neighbour"]) - 1 for row in ours.rows} == set(peer["first"])


def no_worse_accuracy(ours: Answer, peer: Json) -> bool:
    return bool(json.loads((ours.out / "scored.json").read_text())["train"]["accuracy"] >= peer["accuracy"])


NETWORK = "mlp {0} --label y --hidden 64 --iterations 3"


def knn(name: str, k: int, target: float) -> Case:
    ours = f"knn {{0}} --query {{1}} --ignore y -k {k} --top {k}"
    peers = {"faiss": f"yardstick knn faiss {{0}} {{1}} --k {k}"}
    return Case(name, Workload("neighbours", workloads.neighbours), ours, peers, same_neighbours, target)


CASES = [
    knn("knn", 10, 2),
    knn("knn-k100", 100, 2),
    knn("knn-k1000", 1000, 2),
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
