"""Runs each case with two builds of Quarry in turn, checks that they write the same bytes, and compares times."""

from __future__ import annotations

import hashlib
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.case import Case, arguments
from bench.cases import cases_named
from bench.process import common_parser, timed


@dataclass(frozen=True)
class Run:
    seconds: float
    # A hash of standard output and of the files written, but for summaries and reports, which hold timings.
    digest: str


def run(case: Case, quarry: str, files: list[str]) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder)
        for line in case.before:
            timed([quarry, *arguments(line, files, out)], case.environment)
        done = timed([quarry, *arguments(case.ours, files, out)], case.environment)
        digest = hashlib.sha256(done.stdout)
        for path in sorted(out.rglob("*")):
            if path.is_file() and path.suffix not in (".json", ".html"):
                digest.update(path.read_bytes())
    return Run(done.seconds, digest.hexdigest())


def main() -> None:
    parser = common_parser("bench/run compare", __doc__, seed=1)
    parser.add_argument("--before", required=True, help="the binary to compare with")
    parser.add_argument("--scale", type=float, default=0.1)
    parser.add_argument("--repeats", type=int, default=5, help="the best of this many runs counts")
    options = parser.parse_args()
    print("| Case | Before (s) | Now (s) | Change | Bytes |")
    print("|---|--:|--:|--:|---|")
    differing = []
    for case in cases_named(options.names):
        files = case.workload.files(options.data, options.seed, options.scale)
        pairs = [(run(case, options.before, files), run(case, options.quarry, files)) for _ in range(options.repeats)]
        before, now = (min(one.seconds for one in runs) for runs in zip(*pairs, strict=True))
        same = all(old.digest == new.digest for old, new in pairs)
        cells = [case.name, f"{before:.3f}", f"{now:.3f}", f"{now / before - 1:+.0%}", "same" if same else "differ"]
        print(f"| {' | '.join(cells)} |", flush=True)
        if not same:
            differing.append(case.name)
    if differing:
        sys.exit(f"The bytes differ in: {', '.join(differing)}")


if __name__ == "__main__":
    main()
