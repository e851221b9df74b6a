"""Shows whether k-means on Spark loads the driver more as the rows grow. Linux only; needs ss and pgrep.

python -m bench.spark_scale QUARRY MASTER POINTS CENTRES

It runs on the points and on ten copies of them, and watches the driver's processes from outside.
"""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

FEW_PASSES, PASSES = 5, 25
POLL_SECONDS = 0.05


@dataclass
class Load:
    """The peak memory in kB of each process of the driver, and the bytes over each of its TCP connections."""

    peaks: dict[str, int] = field(default_factory=dict)
    connections: dict[str, int] = field(default_factory=dict)

    def sample(self, driver: int) -> None:
        children = subprocess.run(["pgrep", "-P", str(driver)], capture_output=True, text=True).stdout.split()
        for name, process in zip(["Go", "JVM"], [str(driver), *children], strict=False):
            if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text()):
                self.peaks[name] = int(peak[1])
        for line in subprocess.check_output(["ss", "--tcp", "--info", "-npHO"], text=True).splitlines():
            if children and f"pid={children[0]}," in line:
                ends = " ".join(line.split()[3:5])
                self.connections[ends] = sum(int(n) for n in re.findall(r"bytes_(?:acked|received):(\d+)", line))


def watch(quarry: str, master: str, points: Path, centres: str, copies: int, passes: int) -> tuple[int, Load]:
    load = Load()
    with tempfile.TemporaryDirectory() as folder:
        summary = Path(folder, "_summary.json")
        for copy in range(copies):
            Path(folder, f"{copy}.csv").symlink_to(points.resolve())
        command = [quarry, "kmeans", folder, "--init", centres, "--iterations", str(passes), "--tolerance", "0"]
        command += ["--top", "0", "--quiet", "--summary", str(summary)]
        command += ["--spark", master, "--spark-conf", "spark.ui.enabled=false"]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as driver:
            while driver.poll() is None:
                with suppress(FileNotFoundError, ProcessLookupError):
                    load.sample(driver.pid)
                time.sleep(POLL_SECONDS)
        facts = json.loads(summary.read_text())
    if facts["iterations"] != passes:
        sys.exit(f"k-means converged before pass {passes}")
    return facts["rows"], load


def main() -> None:
    quarry, master, points, centres = sys.argv[1:]
    print("| Rows | Driver's traffic per pass (kB) | Go driver's peak (MB) | Bridge's peak (MB) |\n|--:|--:|--:|--:|")
    for copies in (1, 10):
        _, short = watch(quarry, master, Path(points), centres, copies, FEW_PASSES)
        rows, long = watch(quarry, master, Path(points), centres, copies, PASSES)
        per_pass = (sum(long.connections.values()) - sum(short.connections.values())) / (PASSES - FEW_PASSES)
        go, jvm = (long.peaks[name] * 1024 / 1e6 for name in ("Go", "JVM"))
        print(f"| {rows:,} | {per_pass / 1e3:.0f} | {go:.0f} | {jvm:.0f} |", flush=True)


if __name__ == "__main__":
    main()
