"""Prime OAC-triclustering of a headerless three-column TSV file in DuckDB.

    python -m bench.peers.tricluster count|density FILE

A set is known by the 128-bit sum of its members' 64-bit hashes, which spares DuckDB comparing members.
"""

from __future__ import annotations

import json
import os
import sys
import time

import duckdb

# Each prime set's table, with the column of its members.
SETS = {"x": "g", "y": "m", "z": "b"}


def one_row(db: duckdb.DuckDBPyConnection, query: str) -> tuple[int, ...]:
    return tuple(db.sql(query).fetchall()[0])


def find_triclusters(db: duckdb.DuckDBPyConnection, path: str, with_members: bool) -> None:
    # A bound parameter would make DuckDB import Python modules while the clock runs.
    quoted = path.replace("'", "''")
    db.execute(f"""CREATE TABLE i AS SELECT DISTINCT hash(g) g, hash(m) m, hash(b) b
        FROM read_csv('{quoted}', delim='\t', quote='', escape='', header=false, auto_detect=false,
                      columns={{g: 'TEXT', m: 'TEXT', b: 'TEXT'}})""")
    for table, member in SETS.items():
        key = ", ".join(column for column in SETS.values() if column != member)
        members = f", list({member}) s" if with_members else ""
        db.execute(f"CREATE TABLE {table} AS SELECT {key}, sum({member}) id {members} FROM i GROUP BY {key}")
    # Left to itself, DuckDB sometimes joins two tables of sets first, and runs out of memory.
    db.execute("SET disabled_optimizers = 'join_order'")
    db.execute("""CREATE TABLE t AS SELECT x.id x, y.id y, z.id z, count(*) generators
        FROM i JOIN x USING (m, b) JOIN y USING (g, b) JOIN z USING (g, m) GROUP BY ALL""")


def mean_density(db: duckdb.DuckDBPyConnection) -> float:
    """Expands the two smaller sets into pairs, and meets each pair's prime set with the largest set."""
    for table in SETS:
        db.execute(f"CREATE TABLE s{table} AS SELECT id {table}, any_value(s) {table}s FROM {table} GROUP BY id")
    db.execute("""CREATE TABLE n AS SELECT x, y, z, len(xs) nx, len(ys) ny, len(zs) nz
        FROM t JOIN sx USING (x) JOIN sy USING (y) JOIN sz USING (z)""")
    largest = "CASE WHEN nz >= greatest(nx, ny) THEN 'z' WHEN nx >= ny THEN 'x' ELSE 'y' END"
    db.execute("CREATE TABLE d (inside BIGINT, volume BIGINT)")
    db.execute("SET disabled_optimizers = 'join_order,build_side_probe_side'")  # This keeps the pairs streaming.
    for big, first, second in "zxy", "xyz", "yxz":
        db.execute(f"""INSERT INTO d WITH
            one AS (SELECT n.rowid r, {big} big, nx * ny * nz volume, {second}, unnest({first}s) {SETS[first]}
                    FROM n JOIN s{first} USING ({first}) WHERE {largest} = '{big}'),
            two AS (SELECT r, big, volume, {SETS[first]}, unnest({second}s) {SETS[second]}
                    FROM one JOIN s{second} USING ({second})),
            member AS (SELECT {big} big, unnest({big}s) {SETS[big]} FROM s{big})
            SELECT count(*), any_value(volume)
            FROM two JOIN i USING ({SETS[first]}, {SETS[second]}) SEMI JOIN member USING (big, {SETS[big]})
            GROUP BY r""")
    return float(one_row(db, "SELECT avg(inside / volume) FROM d")[0])


def main() -> None:
    mode, path = sys.argv[1:]
    start = time.perf_counter()
    threads = len(os.sched_getaffinity(0))
    db = duckdb.connect(config={"threads": threads, "preserve_insertion_order": False, "temp_directory": ""})
    db.execute("SET enable_progress_bar = false")
    find_triclusters(db, path, with_members=mode == "density")
    result = {
        "triclusters": one_row(db, "SELECT count(*) FROM t")[0],
        "mean_density": mean_density(db) if mode == "density" else None,
    }
    print(json.dumps(result | {"total_s": time.perf_counter() - start}))


if __name__ == "__main__":
    main()
