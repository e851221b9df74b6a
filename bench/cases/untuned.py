"""Shapes, formats and processors that the main cases do not have."""

import gzip
import shutil
from dataclasses import replace
from functools import partial
from pathlib import Path

import polars as pl

from bench import workloads
from bench.case import Answer, Case, Json, Workload
from bench.cases import clustering, components, neighbours, supervised
from bench.cases.wordcount import CORPUS

AVX2 = {
    "QUARRY_KERNEL": "avx2",
    "PEER_OPENBLAS_CORETYPE": "Haswell",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "FAISS_OPT_LEVEL": "avx2",
}
NAMED: dict[str, Case] = {
    case.name: case for module in (clustering, components, neighbours, supervised) for case in module.CASES
}


def forms(out: Path, seed: int, scale: float) -> list[Path]:
    """1M x 32 points as Parquet, as gzip, with every cell in quotes, as JSON Lines and as Parquet with zstd."""
    plain, _ = workloads.points(out, seed, scale, rows=1_000_000, dims=32, k=64)
    paths = [out / name for name in ("points.parquet", "points.csv.gz", "quoted.csv", "points.jsonl", "zstd.parquet")]
    pl.read_csv(plain).write_parquet(paths[0], compression="snappy")
    with plain.open("rb") as source, gzip.open(paths[1], "wb", compresslevel=1) as packed:
        shutil.copyfileobj(source, packed)
    pl.read_csv(plain, infer_schema=False).write_csv(paths[2], quote_style="always")
    pl.read_csv(plain).write_ndjson(paths[3])
    pl.read_csv(plain).write_parquet(paths[4], compression="zstd")
    return paths


def from_pandas(out: Path, seed: int, scale: float) -> list[Path]:
    """100k x 384 points as pandas saves them: in one row group, with a dictionary for each column."""
    plain, _ = workloads.points(out, seed, scale, rows=100_000, dims=384, k=64)
    pl.read_csv(plain).write_parquet(out / "points.parquet", compression="snappy", use_pyarrow=True)
    return [out / "points.parquet"]


FORMS = Workload("forms", forms)


def pca(name: str, file: int, target: float = 2, workload: Workload = FORMS) -> Case:
    peers = {"polars + numpy": f"untuned pca {{{file}}}"}
    return Case(f"pca-{name}", workload, f"pca {{{file}}} -k 10", peers, components.same_variances, target)


def kmeans(rows: int, dims: int, k: int) -> Case:
    workload = Workload(f"points{dims}-k{k}", partial(workloads.points, rows=rows, dims=dims, k=k))
    return replace(NAMED["kmeans-32"], name=f"kmeans-d{dims}-k{k}", workload=workload, target=2)


def same_files(ours: Answer, _: Json) -> bool:
    return (ours.out / "ours.csv").read_bytes() == (ours.out / "theirs.csv").read_bytes()


CASES = [
    kmeans(1_000_000, 3, 100),
    kmeans(500_000, 50, 3),
    kmeans(100_000, 50, 1000),
    kmeans(50_000, 301, 37),
    kmeans(30_000, 784, 100),
    pca("parquet", 0),
    pca("gzip", 1, target=1),
    pca("quoted", 2),
    pca("jsonl", 3),
    pca("parquet-zstd", 4),
    pca("parquet-pandas", 0, workload=Workload("from-pandas", from_pandas)),
    Case(
        "wordcount-to-file",
        CORPUS,
        "wordcount {0} -o {out}/ours.csv",
        {"polars": "untuned wordcount {0} {out}/theirs.csv"},
        same_files,
        2,
    ),
    *(
        replace(NAMED[name], name=f"avx2-{name}", environment=AVX2, target=1)
        for name in ("kmeans-32", "kmeans-2", "kmeans-128", "gmm", "pca", "knn", "linreg", "logreg", "mlp")
    ),
]
