#!/usr/bin/env bash
# Builds PETSc against the installed library, and runs its CGNS tests and examples/petsc on both
# backends: test-petsc.sh FOLDER. PETSc is built once, which takes about ten minutes.
set -euo pipefail
version=3.26.2
folder=$(realpath -m "$1")
cd "$(dirname "$0")/.."
project=$PWD

scripts/install.sh "$folder/parcgns" library
cargo build --locked --bin parcgns
PARCGNS_TOOL=$(realpath "${CARGO_TARGET_DIR:-target}/debug/parcgns")
export PARCGNS_TOOL PETSC_DIR=$folder/petsc-$version PETSC_ARCH=parcgns

if [[ ! -e $PETSC_DIR/$PETSC_ARCH/lib/libpetsc.so ]]; then
    if [[ ! -d $PETSC_DIR ]]; then
        python3 -m venv "$folder/python"
        "$folder/python/bin/pip" download --quiet --no-deps --dest "$folder" petsc==$version
        tar -xf "$folder/petsc-$version.tar.gz" -C "$folder"
    fi
    cd "$PETSC_DIR"
    python3 ./configure --with-cc="${MPICC:-mpicc}" --with-fc=0 --with-cxx=0 --with-x=0 --with-debugging=0 \
        --with-64-bit-indices COPTFLAGS=-O1 --with-zlib \
        --with-hdf5-include="$(pkg-config --cflags-only-I hdf5 | sed 's/^-I\([^ ]*\).*/\1/')" \
        --with-hdf5-lib="$(pkg-config --libs hdf5) -lhdf5_hl" --with-cgns-dir="$folder/parcgns"
    make all
fi

# PETSc keeps this mesh outside its source package.
mesh=${PARCGNS_SHARED:-}/corpus/petsc-2x2x2-q3-wave.cgns
tests=(dm_impls_plex_tests-ex100_1 snes_tutorials-ex26_2d_q3_cgns ts_tutorials-ex11_cgns_adv_2d_{tri,quad,tri_monitor})
mkdir -p "$folder/data/meshes"
if [[ -e $mesh ]]; then
    ln -sf "$(realpath "$mesh")" "$folder/data/meshes/2x2x2_Q3_wave.cgns"
    tests+=(dm_impls_plex_tests-ex101_cgns)
else
    echo "SKIPPED ex101 and the corpus files: PARCGNS_SHARED is not set"
fi

make -s -f "$project/examples/petsc/makefile" -C "$folder" restart plex
for backend in direct hdf5; do
    export PARCGNS_OPTIONS=backend=$backend
    echo "== $PARCGNS_OPTIONS"
    (cd "$PETSC_DIR" && make -f gmakefile.test test gmakesearch="${tests[*]}" \
        DATAFILESPATH="$folder/data" TIMEOUT=240) |
        tee "$folder/tests.log"
    # PETSc's harness exits with 0 whatever the outcome. Each test has a run and a comparison.
    [[ $(grep -c '^ *ok .*\(ex100\|ex101\|ex26\|ex11\)' "$folder/tests.log") == $((2 * ${#tests[@]})) ]]
    if grep -q 'not ok\|# SKIP' "$folder/tests.log"; then exit 1; fi
    "$project/examples/petsc/test.sh" "$folder"
done
echo "All PETSc tests pass."
