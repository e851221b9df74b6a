"""Runs a process and measures it."""

import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Container, Mapping
from dataclasses import dataclass


@dataclass(frozen=True)
class Timed:
    seconds: float
    megabytes: float
    stdout: bytes


def timed(command: list[str], environment: Mapping[str, str], statuses: Container[int] = (0,)) -> Timed:
    with tempfile.NamedTemporaryFile() as peak:
        # GNU time starts the process, because a child of ours would inherit our own peak.
        measured = ["time", "-q", "-f", "%M", "-o", peak.name, *command]
        start = time.perf_counter()
        done = subprocess.run(measured, env={**os.environ, **environment}, capture_output=True, check=False)
        seconds = time.perf_counter() - start
        if done.returncode not in statuses:
            sys.exit(f"{shlex.join(command)} failed:\n{done.stderr.decode()}")
        return Timed(seconds, int(peak.read()) * 1024 / 1e6, done.stdout)
