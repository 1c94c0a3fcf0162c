#!/usr/bin/env bash
# Installs the Python package in fresh environments outside the checkout: from a wheel, and from a Git URL.
# The URL gives the last commit, so commit first.
set -euo pipefail

checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

python3 -m venv from-wheel
python3 -m venv from-git
from-wheel/bin/pip wheel --quiet --no-deps --wheel-dir wheels "$checkout"
from-wheel/bin/pip install --quiet wheels/parcgns-*-abi3-*.whl matplotlib
from-git/bin/pip install --quiet "git+file://$checkout" matplotlib

for environment in from-wheel from-git; do
    libraries=$(ldd "$environment"/lib/python*/site-packages/parcgns/_native.abi3.so)
    if grep -E 'libmpi|libhdf5' <<<"$libraries"; then
        echo "The package $environment needs MPI or HDF5" >&2
        exit 1
    fi
    rm -f cylinder.*
    "$environment/bin/python" "$checkout/examples/python/plot_field.py"
    test -s cylinder.png
    "$environment/bin/cgns-check" cylinder.cgns
    "$environment/bin/parcgns" info cylinder.cgns
done
