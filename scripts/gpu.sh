#!/usr/bin/env bash
# Runs the test or the benchmark that needs an NVIDIA GPU and nvcc: gpu.sh PREFIX test|bench
#
# PREFIX holds the C library, built with MPI=no.
set -euo pipefail
prefix=$(realpath "$1")
project=$(realpath "$(dirname "$0")/..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

compile() { nvcc -O2 "$project/$1" -o program -I"$prefix/include" -L"$prefix/lib" -Xlinker -rpath,"$prefix/lib" -lcgns; }

if [[ $2 == test ]]; then
    compile tests/c/cuda.c
    for options in async=off async=on async=on,async_memory={4,8,16}MiB async=on,compression=deflate; do
        echo "== $options"
        PARCGNS_OPTIONS=$options timeout 240 ./program
    done
    exit
fi

compile benches/gpu.c
printf '%s\n' "| Options and cores | First step | Later steps | Bare copy | Share of its rate |" "|---|---|---|---|---|"
for cores in 16 8 4 2 1; do
    ((cores <= $(nproc))) || continue
    PARCGNS_OPTIONS=async=on taskset --cpu-list "0-$((cores - 1))" ./program step.cgns "\`async=on\`, $cores"
done
PARCGNS_OPTIONS=sync=off ./program step.cgns "\`sync=off\`, $(nproc)"
