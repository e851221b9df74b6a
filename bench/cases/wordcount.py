"""Word count."""

from bench import workloads
from bench.case import Answer, Case, Json, Workload

CORPUS = Workload("corpus", workloads.corpus)


def same_counts(ours: Answer, peer: Json) -> bool:
    top = [[key, int(count)] for key, count in (row.values() for row in ours.rows)]
    return bool(top == peer["top"] and ours.summary["distinct"] == peer["distinct"])


CASES = [
    Case("wordcount", CORPUS, "wordcount {0} --top 10", {"polars": "yardstick wordcount polars {0}"}, same_counts, 2),
]
