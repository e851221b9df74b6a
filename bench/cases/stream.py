"""Word count by awk, through `stream` and around GNU sort."""

import hashlib
import shlex
from pathlib import Path

from bench.case import Answer, Case, Json
from bench.cases.wordcount import CORPUS

PROGRAMS = Path(__file__).resolve().parents[2] / "examples" / "stream"
MAPPER, REDUCER = (shlex.quote(shlex.join(["awk", "-f", str(PROGRAMS / name)])) for name in ("words.awk", "sum.awk"))


def same_lines(ours: Answer, peer: Json) -> bool:
    return bool(hashlib.sha256(ours.stdout.encode()).hexdigest() == peer["sha256"])


CASES = [
    Case(
        "stream",
        CORPUS,
        f"stream {{0}} --mapper {MAPPER} --reducer {REDUCER}",
        {"sort": f"stream {{0}} {MAPPER} {REDUCER}"},
        same_lines,
        1.5,
    ),
]
