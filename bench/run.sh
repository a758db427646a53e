#!/bin/sh
# Runs each benchmark on one core, on all cores and on the GPU, and then its peers.
# Usage: bench/run.sh [BUILD_FOLDER [NAME]...]
set -eu
build=${1:-build}
[ $# -eq 0 ] || shift
[ $# -gt 0 ] || set -- $(basename -s .c bench/*.c) ranks python

for name; do
    if [ "$name" = ranks ]; then
        [ ! -e "$build/bench/bench_ranks" ] || bench/mpi/run.sh "$build"
        continue
    fi
    if [ "$name" = python ]; then
        tests/python/environment.sh "$build"
        "$build/python/bin/python" bench/python.py cpu
        "$build/python/bin/python" bench/python.py cuda
    else
        "$build/bench/bench_$name" --threads 1
        "$build/bench/bench_$name"
        "$build/bench/bench_$name" --device cuda
    fi
    if [ "$name" = sweep ]; then
        tests/python/environment.sh "$build"
        "$build/python/bin/pip" install -q --disable-pip-version-check jax
        for device in cpu cuda; do
            "$build/python/bin/python" bench/sweep/command.py "$build/sateen" "$device"
            # The idle threads of NumPy's BLAS must not spin while the next row is timed.
            OPENBLAS_THREAD_TIMEOUT=16 XLA_PYTHON_CLIENT_PREALLOCATE=false PYTHONPATH=bench/peers \
                "$build/python/bin/python" bench/sweep/python "$device"
        done
    fi
    if [ -e "$build/bench/peer_$name" ]; then
        "$build/bench/peer_$name"
        OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 mpiexec "$build/bench/peer_$name"
    fi
    for peer in bench/peers/"$name"_*.py; do
        [ ! -e "$peer" ] || "${PYTHON:-python3}" "$peer"
    done
done
