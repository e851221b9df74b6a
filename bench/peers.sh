#!/usr/bin/env bash
# Installs the peers from conda-forge, once, and prints the folder that holds them. Needs micromamba.
set -euo pipefail
peers=${XDG_CACHE_HOME:-$HOME/.cache}/quarry-peers
if [[ ! -e $peers/.ready ]]; then
  # faiss runs several times slower on OpenBLAS's pthreads build.
  micromamba create -q -y -p "$peers" -c conda-forge python=3.11 'libopenblas=*=*openmp*' 'libblas=*=*openblas' \
    scikit-learn faiss-cpu python-duckdb polars pyarrow pandas scipy python-igraph networkit networkx \
    'pyspark=4.1' ripgrep lightgbm py-xgboost-cpu statsmodels vega_datasets >&2
  touch "$peers/.ready"
fi
echo "$peers"
