"""Makes the workloads, runs Quarry and its peers in turn, checks their answers and prints the ratios."""

from __future__ import annotations

import json
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from bench.case import Answer, Case, Json, arguments
from bench.cases import cases_named
from bench.process import common_parser, timed

# A peer that takes longer than this is run only once.
PATIENCE_SECONDS = 4


@dataclass(frozen=True)
class Outcome:
    seconds: float
    megabytes: float
    peer: str
    peer_seconds: float
    agrees: bool


def measure(case: Case, quarry: str, files: list[str], out: Path, repeats: int) -> Outcome:
    for line in case.before:
        timed([quarry, *arguments(line, files, out)], case.environment)
    summary = out / "summary.json"
    command = [quarry, *arguments(case.ours, files, out), "--summary", str(summary)]
    ours: list[float] = []
    theirs: dict[str, list[Json]] = {name: [] for name in case.peers}
    for _ in range(repeats):
        summary.unlink(missing_ok=True)
        last = timed(command, case.environment)
        ours.append(last.seconds)
        if case.own_clock:
            times = json.loads(summary.read_text())
            ours[-1] = times["seconds"] - times["start_seconds"]
        for name, line in case.peers.items():
            if not theirs[name] or theirs[name][0]["total_s"] < PATIENCE_SECONDS:
                module, *rest = arguments(line, files, out)
                peer = timed([sys.executable, "-m", f"bench.peers.{module}", *rest], case.environment)
                theirs[name].append(json.loads(peer.stdout))
    answer = Answer(last.stdout.decode(), json.loads(summary.read_text()), out)
    seconds, fastest = min((result["total_s"], name) for name, results in theirs.items() for result in results)
    agrees = all(case.agree(answer, results[0]) for results in theirs.values())
    return Outcome(min(ours), last.megabytes, fastest, seconds, agrees)


def main() -> None:
    parser = common_parser("bench/run", __doc__, seed=1)
    parser.add_argument("--list", action="store_true", help="name the cases")
    parser.add_argument("--scale", type=float, default=1.0)
    parser.add_argument("--repeats", type=int, default=3, help="the best of this many runs counts")
    options = parser.parse_args()
    chosen = cases_named(options.names)
    if options.list:
        print("\n".join(case.name for case in chosen))
        return

    print("| Case | Quarry (s) | Peak (MB) | Fastest peer | Peer (s) | Ratio | Target |")
    print("|---|--:|--:|---|--:|--:|--:|")
    disagreeing = []
    for case in chosen:
        files = case.workload.files(options.data, options.seed, options.scale)
        with tempfile.TemporaryDirectory() as out:
            o = measure(case, options.quarry, files, Path(out), options.repeats)
        ratio = o.peer_seconds / o.seconds
        verdict = f"{ratio:.1f}×" if o.agrees else "answers differ"
        target = f"{case.target:g}×" + ("" if ratio >= case.target else ", missed")
        cells = [case.name, f"{o.seconds:.3f}", f"{o.megabytes:.0f}", o.peer, f"{o.peer_seconds:.3f}", verdict, target]
        print(f"| {' | '.join(cells)} |", flush=True)
        if not o.agrees:
            disagreeing.append(case.name)
    if disagreeing:
        sys.exit(f"The answers differ in: {', '.join(disagreeing)}")


if __name__ == "__main__":
    main()
