#!/bin/bash
# Installs the peers, builds everything and runs the benchmark. Arguments go to bench.py: try --help.
# The CUDA peers are built only if nvcc is installed already.
set -euo pipefail
root=$(cd "$(dirname "$0")/../.." && pwd)
build=$root/build-bench

source "$root/cmake/packages.sh"
install_packages "${build_packages[@]}" "${mpi_packages[@]}" "${peer_packages[@]}" python3-venv pigz zstd

echo "Installing the Python peers and matplotlib in $build/venv"
python3 -m venv "$build/venv"
"$build/venv/bin/pip" install --quiet 'numpy>=2' duckdb polars chdb matplotlib

cmake -S "$root" -B "$build" -DVASTSORT_BENCHMARKS=ON
cmake --build "$build" --parallel "$(nproc)"
exec "$build/venv/bin/python" "$root/tests/bench/bench.py" --programs "$build" --json "$build/results.jsonl" "$@"
