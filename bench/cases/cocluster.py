"""Co-clustering of planted blocks."""

import numpy as np
from sklearn.metrics import adjusted_rand_score

from bench import graph_workloads
from bench.case import Answer, Case, Json, Workload


def recovers_blocks(ours: Answer, peer: Json) -> bool:
    rows = ours.rows
    return all(
        adjusted_rand_score(planted, [row["group"] for row in rows if row["axis"] == axis]) > 0.95
        for axis, planted in np.load(peer["planted"]).items()
    )


CASES = [
    Case(name, Workload(name, make), "cocluster {0} -k 10,10", {"sklearn": "cocluster 10 {0} {1}"}, recovers_blocks, 3)
    for name, make in (("cocluster", graph_workloads.dense_blocks), ("cocluster-sparse", graph_workloads.sparse_blocks))
]
