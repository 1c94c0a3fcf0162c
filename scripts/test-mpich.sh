#!/usr/bin/env bash
# Runs the suite's core on conda-forge's MPICH, with each HDF5: test-mpich.sh FOLDER [VERSION...]
set -euo pipefail
folder=$(realpath -m "$1")
versions=("${@:2}")
((${#versions[@]})) || versions=(1.14 2)
cd "$(dirname "$0")/.."
command -v micromamba >/dev/null || { echo "This needs micromamba, to install MPICH and HDF5." >&2 && exit 1; }

core=(matrix::under_romio agreement:: solver_file:: many_zones:: series:: integrity:: hosts:: programs_that_call)
for version in "${versions[@]}"; do
    prefix=$folder/hdf5-$version
    [[ -e $prefix/bin/mpicc ]] || micromamba create --yes --quiet --prefix "$prefix" -c conda-forge "hdf5=$version.*=mpi_mpich*" mpich
    echo "== MPICH with HDF5 $version"
    (
        export PATH=$prefix/bin:$PATH HDF5_DIR=$prefix MPICC=$prefix/bin/mpicc MPICH_CC="cc -Wl,-rpath,$prefix/lib"
        export CARGO_TARGET_DIR=$prefix/target RUSTFLAGS="-C link-arg=-Wl,-rpath,$prefix/lib"
        # The reference library is built for another MPI.
        unset CGNS_REFERENCE
        PROFILE=dev scripts/install.sh "$prefix/parcgns" library
        # Otherwise MPICH's ranks spin while they wait, and starve those that have work.
        export MPIR_CVAR_CH4_PROGRESS_THROTTLE=1 MPIR_CVAR_CH4_PROGRESS_THROTTLE_NO_PROGRESS_COUNT=16 PARCGNS_MOST_RANKS=3
        # MPI_Init copies from past the end of a block of its own.
        export ASAN_OPTIONS=replace_intrin=0
        PARCGNS_PREFIX=$prefix/parcgns cargo test --locked --test suite --  "${core[@]}"
    )
done
