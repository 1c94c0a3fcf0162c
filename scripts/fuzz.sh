#!/usr/bin/env bash
# Fuzzes one target: fuzz.sh hdf5_scan|adf_reader|checker|convert [SECONDS]
# Needs cargo-fuzz, cgnsconvert, and h5py in PARCGNS_PYTHON.
set -euo pipefail
cd "$(dirname "$0")/.."
seeds=fuzz/corpus/$1
mkdir -p "$seeds"

# Checksums stop most changes to the fixtures at once. ADF and the oldest HDF5 format have none.
if [[ $1 == hdf5_scan ]]; then
    "${PARCGNS_PYTHON:-python3}" tests/scripts/respell.py fixtures/sound/poly.cgns "$seeds"
    rm "$seeds"/wide-*
    cp fixtures/sound/*.cgns fixtures/broken/link-broken.cgns "$seeds"
else
    for fixture in fixtures/sound/*.cgns fixtures/broken/*.cgns; do
        cgnsconvert -a "$fixture" "$seeds/${fixture##*/}" >/dev/null 2>&1 || echo "no ADF copy of $fixture" >&2
    done
fi

# Reading has no unsafe code of its own, so the time goes to mutations instead of a sanitizer.
cargo fuzz run --sanitizer none --debug-assertions "$1" -- \
    -max_total_time="${2:-600}" -max_len=131072 -timeout=20 -malloc_limit_mb=600 -rss_limit_mb=2048
