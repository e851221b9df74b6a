"""Times each command on a tiny input, the usual one and ten times that: by the command line and the
library, embedded and on Spark. It fails if Spark's bytes differ from the embedded engine's.
"""

from __future__ import annotations

import argparse
import shlex
import shutil
import sys
import tempfile
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import BinaryIO

import polars as pl

from bench.case import Case, Workload
from bench.cases import all_cases
from bench.cases.spark import ENVIRONMENT
from bench.process import Timed, common_parser, timed

TINY = 0.001
ON_SPARK = ["--spark", "local[*]", "--spark-conf", "spark.ui.enabled=false"]
WAYS = ["command", "library", "spark", "library-on-spark"]
# A run that is quicker than this is repeated, and the best counts.
PATIENCE_SECONDS = 1.5

# The mapper of bench/library, with its braces doubled for formatting.
WORDS = "awk '{{ for (i = 1; i <= NF; i++) print tolower($i) }}'"

CASES = {case.name: case for case in all_cases()}


@dataclass(frozen=True)
class Job:
    """A case's command line, and the arguments with which bench/library does the same."""

    case: Case
    library: str = "{0}"
    line: str = ""

    @property
    def name(self) -> str:
        return self.command.split()[0] + ("-count" if "--skip-density" in self.command else "")

    @property
    def command(self) -> str:
        return self.line or self.case.ours


JOBS = [
    Job(CASES["tricluster-density"]),
    Job(CASES["tricluster-count"]),
    *(Job(CASES[name]) for name in ("cocluster-sparse", "recommend")),
    Job(CASES["rules-pairs"], "{1}", "rules {1} --top 10"),
    Job(CASES["kmeans-32"], "{0} {1}"),
    Job(CASES["gmm"], "{0} {1}"),
    Job(CASES["gmm"], line="canopy {0}"),
    *(Job(CASES[name]) for name in ("pca", "ica", "topics")),
    Job(CASES["knn"], "{0} {1}"),
    Job(CASES["lwlr"], "{0} {1}"),
    *(Job(CASES[name]) for name in ("linreg", "bayes", "svm", "mlp")),
    Job(CASES["boost"], line="boost {0} --label y --trees 100"),
    Job(CASES["logreg"], "{0} {out}/other-model"),
    Job(CASES["predict"], "{0} {out}/model {out}/ours.csv"),
    *(Job(CASES[name]) for name in ("pagerank", "components", "communities")),
    *(Job(CASES["pagerank"], line=f"{name} {{0}} --top 10") for name in ("degrees", "diameter", "backlinks")),
    *(Job(CASES[name]) for name in ("wordcount", "urls", "grep-literal")),
    Job(CASES["stream"], line=f"stream {{0}} --mapper {shlex.quote(WORDS)} --reducer 'uniq -c'"),
    Job(CASES["index-saved"], "{0} {out}/index"),
    Job(CASES["search"], "{out}/index"),
    Job(CASES["pca"], line="describe {0}"),
]


def repeat(usual: str, grown: BinaryIO, times: int) -> None:
    for _ in range(times):
        with open(usual, "rb") as once:
            shutil.copyfileobj(once, grown)


def lift(usual: str, grown: BinaryIO, times: int) -> None:
    """Gives each node several copies, and each edge too, crossing between them."""
    source, target = pl.read_csv(usual, separator="\t", has_header=False).get_columns()
    for copy in range(times):
        edges = {"source": source * times + copy, "target": target * times + (source + target + copy) % times}
        pl.DataFrame(edges).write_csv(grown, separator="\t", include_header=False)


# These grow from the usual file, since drawing them afresh would take more memory than mining them.
GROWERS = {"corpus": repeat, "access-log": repeat, "graph": lift}


def files_of(workload: Workload, data: Path, seed: int, scale: float) -> list[str]:
    """Past the usual size only the first file grows, so that queries do not multiply the work."""
    usual = workload.files(data, seed, min(scale, 1))
    if scale <= 1:
        return usual

    def grow(out: Path, _seed: int, times: float) -> list[Path]:
        path = out / Path(usual[0]).name
        with path.open("wb") as grown:
            GROWERS[workload.name](usual[0], grown, round(times))
        return [path]

    larger = Workload(f"{workload.name}-grown", grow) if workload.name in GROWERS else workload
    return [larger.files(data, seed, scale)[0], *usual[1:]]


def measure(job: Job, files: list[str], options: argparse.Namespace, out: Path) -> dict[str, Timed]:
    def words(line: str) -> list[str]:
        return [word.format(*files, out=out) for word in shlex.split(line)]

    for line in job.case.before:
        if not job.line and "--model" in job.command:
            timed([options.quarry, *words(line)], {})
    command, library = [options.quarry, *words(job.command)], [job.name, *words(job.library)]
    spark = ON_SPARK + (["--memory", "4GiB"] if job.name == "diameter" else [])  # Its sketches pass the default.
    lines = [command, [options.library, *library], command + spark, [options.library, *spark, *library]]
    statuses = (0, 1) if job.name == "grep" else (0,)  # A tiny file may have no match.
    timed(command, {}, statuses)  # This warms the page cache.
    best = {}
    for way, arguments in zip(WAYS, lines, strict=True):
        if way in options.ways:
            runs: list[Timed] = []
            while not runs or (len(runs) < 3 and runs[-1].seconds < PATIENCE_SECONDS):
                runs.append(timed(arguments, ENVIRONMENT, statuses))
            best[way] = min(runs, key=lambda run: run.seconds)
    if "command" in best and "spark" in best and best["command"].stdout != best["spark"].stdout:
        sys.exit(f"{shlex.join(command)} gives other bytes on Spark")
    return best


def rounded(seconds: float) -> str:
    return f"{seconds:.2f}" if seconds < 2 else f"{seconds:.1f}"


def main() -> None:
    parser = common_parser("bench/run sizes", __doc__, seed=2)
    parser.add_argument("--library", default="library", help="the binary of bench/library")
    parser.add_argument("--scales", type=float, nargs="+", default=[TINY, 1, 10])
    parser.add_argument("--ways", choices=WAYS, nargs="+", default=WAYS)
    options = parser.parse_args()
    options.ways = [way for way in WAYS if way in options.ways]

    print(f"| Job | {' | '.join(options.ways)} | Peak (MB) |\n|---{'|--:' * (len(options.ways) + 1)}|")
    for job in (job for job in JOBS if any(fnmatch(job.name, name) for name in options.names)):
        sizes = []
        for scale in options.scales:
            with tempfile.TemporaryDirectory() as out:
                files = files_of(job.case.workload, options.data, options.seed, scale)
                sizes.append(measure(job, files, options, Path(out)))
        cells = [" / ".join(rounded(size[way].seconds) for size in sizes) for way in options.ways]
        peaks = " / ".join(f"{size[options.ways[0]].megabytes:.0f}" for size in sizes)
        print(f"| `{job.name}` | {' | '.join(cells)} | {peaks} |", flush=True)


if __name__ == "__main__":
    main()
