"""What a benchmark case is."""

from __future__ import annotations

import csv
import io
import json
import math
import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Workload:
    """Seeded input files. `make` takes a folder, a seed and a scale, and returns their paths."""

    name: str
    make: Callable[[Path, int, float], list[Path]]

    def files(self, data: Path, seed: int, scale: float) -> list[str]:
        """Makes the files under `data`, unless they are there."""
        folder = data / f"{self.name}-seed{seed}-scale{scale:g}"
        listing = folder / "files.json"
        if not listing.exists():
            folder.mkdir(parents=True, exist_ok=True)
            listing.write_text(json.dumps([str(path) for path in self.make(folder, seed, scale)]))
            os.sync()
        return list(json.loads(listing.read_text()))


@dataclass(frozen=True)
class Answer:
    """What Quarry printed, its JSON summary, and the folder that `{out}` stood for."""

    stdout: str
    summary: Json
    out: Path

    @property
    def rows(self) -> list[dict[str, str]]:
        csv.field_size_limit(len(self.stdout) + 1)
        return list(csv.DictReader(io.StringIO(self.stdout), delimiter="\t"))


@dataclass(frozen=True)
class Case:
    """One job, done by Quarry and by its peers.

    In the command lines, {0}, {1}... are the workload's files and {out} is a scratch folder.
    """

    name: str
    workload: Workload
    # Quarry's arguments.
    ours: str
    # For each peer's name, a module of bench.peers and its arguments.
    peers: Mapping[str, str]
    # Whether Quarry's answer agrees with a peer's.
    agree: Callable[[Answer, Json], bool]
    # The wanted ratio of the fastest peer's time to ours.
    target: float
    # Quarry's arguments for steps that come first and are not timed.
    before: Sequence[str] = ()
    # Whether our time is the summary's, less the engine's start, rather than the whole process's.
    own_clock: bool = False
    # Variables for both sides.
    environment: Mapping[str, str] = field(default_factory=dict)


def arguments(line: str, files: list[str], out: Path) -> list[str]:
    """The words of one of a case's command lines, with its files and scratch folder filled in."""
    return [word.format(*files, out=out) for word in shlex.split(line)]


def close(ours: float | str, theirs: float, tolerance: float) -> bool:
    return math.isclose(float(ours), theirs, rel_tol=tolerance)
