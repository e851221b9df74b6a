"""Triclustering: the main job, and the paper's experiments by algorithm."""

from functools import partial
from pathlib import Path

import numpy as np

from bench import workloads
from bench.case import Answer, Case, Json, Workload, close

FOLKSONOMY = Workload("folksonomy", workloads.folksonomy)
SKEWED = Workload("folksonomy-skew", partial(workloads.folksonomy, skew=1.3))


def context(out: Path, seed: int, _scale: float, *, side: int, draws: int | None) -> list[Path]:
    """One of the paper's synthetic contexts: draws from a cube, with repeats, or all of it."""
    cells = np.arange(side**3) if draws is None else np.random.default_rng(seed).integers(side**3, size=draws)
    path = out / "triples.tsv"
    np.savetxt(path, np.column_stack(np.unravel_index(cells, (side,) * 3)), fmt="g%d\tm%d\tb%d")
    return [path]


CONTEXTS = {
    "20k": Workload("context-20k", partial(context, side=25, draws=20_000)),
    "100k": Workload("context-100k", partial(context, side=50, draws=100_000)),
    "cube": Workload("context-cube", partial(context, side=100, draws=None)),
    "folksonomy": FOLKSONOMY,
}


def same_triclusters(ours: Answer, peer: Json) -> bool:
    same_density = peer["mean_density"] is None or close(ours.summary["mean_density"], peer["mean_density"], 1e-9)
    return bool(ours.summary["triclusters"] == peer["triclusters"] and same_density)


def case(name: str, workload: Workload, mode: str, target: float, flags: str = "") -> Case:
    skip = "--skip-density" if mode == "count" else ""
    ours = f"tricluster {{0}} --no-header --top 10 {skip} {flags}"
    return Case(name, workload, ours, {"DuckDB": f"tricluster {mode} {{0}}"}, same_triclusters, target)


CASES = [
    case("tricluster-count", FOLKSONOMY, "count", 3),
    case("tricluster-density", FOLKSONOMY, "density", 50),
    case("tricluster-count-skewed", SKEWED, "count", 3),
    *(
        case(f"paper-{name}-{algorithm}", workload, "count", 1, f"--algorithm {algorithm}")
        for name, workload in CONTEXTS.items()
        for algorithm in ("keys", "two-stage", "online")
    ),
]
