"""A mapper and a reducer around GNU sort, in its fastest locale: `stream FILE MAPPER REDUCER`."""

import hashlib
import json
import os
import subprocess
import sys
import time

if __name__ == "__main__":
    path, mapper, reducer = sys.argv[1:]
    start = time.perf_counter()
    with open(path, "rb") as text:
        pipeline = f"{mapper} | LC_ALL=C sort -S 2G --parallel {len(os.sched_getaffinity(0))} | {reducer}"
        lines = subprocess.run(["sh", "-c", pipeline], stdin=text, stdout=subprocess.PIPE, check=True).stdout
    print(json.dumps({"total_s": time.perf_counter() - start, "sha256": hashlib.sha256(lines).hexdigest()}))
