#!/usr/bin/env bash
# Prints the folder of the libhdf5 that the build will use, or says why it will not do.
set -euo pipefail

refuse() {
    echo "parcgns: $1." >&2
    echo "Install a parallel HDF5 for your MPI (Debian: libhdf5-openmpi-dev), or load its module. Set HDF5_DIR to" >&2
    echo "its prefix if pkg-config does not find it, and MPICC to the compiler wrapper that it was built with." >&2
    echo "Reading and checking need neither: --no-default-features --features cli" >&2
    exit 1
}

if [[ -n ${HDF5_DIR:-} ]]; then
    library=$(find -L "$HDF5_DIR" -maxdepth 2 -name libhdf5.so -print -quit 2>/dev/null) || true
    [[ -e $library ]] || refuse "HDF5_DIR is $HDF5_DIR, but there is no libhdf5.so in its lib folder"
else
    library=$(pkg-config --keep-system-libs --libs-only-L hdf5 2>/dev/null | sed 's/^-L\([^ ]*\).*/\1/')/libhdf5.so || true
    [[ -e $library ]] || refuse "pkg-config finds no HDF5, and HDF5_DIR is not set"
fi
grep -q MPI_File_open "$library" || refuse "$library is a serial HDF5"

# Open MPI's handles are symbols, and those of the MPICH family are numbers.
if macros=$(echo '#include <mpi.h>' | "${MPICC:-mpicc}" -E -dM -x c - 2>/dev/null); then
    ours=MPICH theirs=MPICH
    [[ $macros == *"define OPEN_MPI "* ]] && ours="Open MPI"
    grep -q ompi_mpi_comm "$library" && theirs="Open MPI"
    [[ $ours == "$theirs" ]] || refuse "$library was built for $theirs, but ${MPICC:-mpicc} is $ours"
fi
dirname "$library"
