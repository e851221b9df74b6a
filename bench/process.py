"""What both benchmarks need to run a process: its common options, and its measures."""

import argparse
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    stdout: bytes


def timed(command: list[str], environment: Mapping[str, str], statuses: Container[int] = (0,)) -> Timed:
    # With a second pipe Python would read the first in small pieces, which it does not do for a peer.
    with tempfile.NamedTemporaryFile() as peak, tempfile.NamedTemporaryFile() as errors:
        # GNU time starts the process, because a child of ours would inherit our own peak.
        measured = ["time", "-q", "-f", "%M", "-o", peak.name, *command]
        start = time.perf_counter()
        done = subprocess.run(
            measured, env={**os.environ, **environment}, stdout=subprocess.PIPE, stderr=errors, check=False
        )
        seconds = time.perf_counter() - start
        if done.returncode not in statuses:
            sys.exit(f"{shlex.join(command)} failed:\n{Path(errors.name).read_text()}")
        return Timed(seconds, int(peak.read()) * 1024 / 1e6, done.stdout)


def common_parser(program: str, description: str | None, seed: int) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog=program, description=description)
    parser.add_argument("names", nargs="*", default=["*"], help="what to run, with * for anything")
    parser.add_argument("--quarry", default="quarry", help="the binary")
    parser.add_argument("--data", type=Path, default=Path(tempfile.gettempdir(), "quarry-bench"))
    parser.add_argument("--seed", type=int, default=seed)
    return parser
