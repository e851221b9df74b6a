"""DuckDB's SUMMARIZE, without the quartiles that Quarry does not give. Prints its time and its answer as JSON."""

import json
import sys
import time

import duckdb

STATISTICS = {"distinct": "approx_count_distinct", "min": "min", "mean": "avg", "deviation": "stddev", "max": "max"}


def main() -> None:
    start = time.perf_counter()
    summaries = ", ".join(f"'{name}': {function}(COLUMNS(*))" for name, function in STATISTICS.items())
    columns = duckdb.sql(f"SELECT {{{summaries}}} FROM '{sys.argv[1]}'").fetchall()[0]
    print(json.dumps({"total_s": time.perf_counter() - start, "columns": columns}))


if __name__ == "__main__":
    main()
