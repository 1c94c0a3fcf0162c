#!/usr/bin/env bash
# Tries each way of installing the committed source, outside the checkout: test-install.sh FOLDER
#
# FOLDER keeps Cargo's builds between runs.
set -euo pipefail
CARGO_TARGET_DIR=$(realpath -m "$1")
export CARGO_TARGET_DIR
cd "$(dirname "$0")/.."
project=$PWD work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
git clone --quiet "$project" "$work/source"
cd "$work"

main_job() {
    echo "== The crate, $1"
    cargo new --quiet --vcs none "$2"
    echo "parcgns = { $3 }" >>"$2/Cargo.toml"
    cp source/examples/checkpoint.rs "$2/src/main.rs"
    (cd "$2" && cargo build --quiet)
    timeout 240 mpirun -n 3 "$CARGO_TARGET_DIR/debug/$2" write a.cgns 8
    timeout 240 mpirun -n 5 "$CARGO_TARGET_DIR/debug/$2" restart a.cgns | grep 'every value is as it was written'
}
(cd source && cargo package --quiet --locked --no-verify)
mkdir packaged && tar -xf "$CARGO_TARGET_DIR"/package/parcgns-*.crate -C packaged --strip-components 1
main_job "as it is packaged" from-package "path = \"$work/packaged\""
main_job "from a git URL" from-git "git = \"file://$work/source\""

echo "== The tools, with no system library"
HDF5_DIR=/nowhere MPICC=false cargo install --quiet --debug --locked --root tools --git "file://$work/source" parcgns \
    --no-default-features --features cli
if ldd tools/bin/* | grep 'hdf5\|mpi'; then exit 1; fi
tools/bin/cgns-check a.cgns
tools/bin/parcgns info a.cgns | grep Cube
tools/bin/parcgns convert --compression deflate a.cgns packed.cgns
tools/bin/parcgns diff a.cgns packed.cgns

for bits in 64 32; do
    echo "== The C library, with $bits-bit indices"
    prefix=$work/prefix-$bits
    INDEX_BITS=$bits PROFILE=dev source/scripts/install.sh "$prefix"
    export PKG_CONFIG_PATH=$prefix/lib/pkgconfig
    program=$work/source/tests/c/mesh.c
    read -ra shared < <(pkg-config --cflags --libs parcgns)
    read -ra static < <(pkg-config --cflags --libs --static parcgns | sed 's/-lcgns/-l:libcgns.a/')
    mkdir "c-$bits" && cd "c-$bits"
    mpicc "$program" -o pkg-shared "${shared[@]}"
    mpicc "$program" -o pkg-static "${static[@]}"
    printf '%s\n' 'cmake_minimum_required(VERSION 3.16)' 'project(solver C)' 'find_package(parcgns CONFIG REQUIRED)' >CMakeLists.txt
    for kind in shared static; do
        echo "add_executable(cmake-$kind $program)" >>CMakeLists.txt
        echo "target_link_libraries(cmake-$kind CGNS::cgns_$kind)" >>CMakeLists.txt
    done
    (cmake -DCMAKE_PREFIX_PATH="$prefix" . && make) >/dev/null
    if ldd ./*-static | grep libparcgns; then exit 1; fi
    for built in {pkg,cmake}-{shared,static}; do timeout 240 mpirun -n 2 "./$built" parallel | grep passed; done
    "$prefix/bin/parcgns" mesh row.cgns | grep Inlet
    ls "$prefix"/share/{man/man1/{cgns-check,parcgns-convert}.1,bash-completion/completions/parcgns.bash} >/dev/null
    cd ..
done

echo "== The C library without libhdf5, and without MPI"
for left_out in HDF5 MPI; do
    prefix=$work/no-$left_out
    env "$left_out=no" source/scripts/install.sh "$prefix" library
    if ldd "$prefix/lib/libcgns.so" | grep -i "libhdf5\|lib$left_out"; then exit 1; fi
done
cc source/benches/speed/c/serial.c -o serial -I"$prefix/include" -L"$prefix/lib" -Wl,-rpath,"$prefix/lib" -lcgns
./serial walk serial.cgns 3 | grep walk

echo "== An HDF5 that will not do"
refused() {
    if HDF5_DIR=$work/unfit source/scripts/find-hdf5.sh 2>said; then exit 1; fi
    grep "$1" said
}
mkdir -p unfit/lib
refused 'there is no libhdf5.so'
echo H5open >unfit/lib/libhdf5.so
refused 'is a serial HDF5'
# Whichever MPI this is, the library names the other's symbols.
grep -q ompi_mpi_comm "$(source/scripts/find-hdf5.sh)/libhdf5.so" && other=MPI_File_open || other="MPI_File_open ompi_mpi_comm"
echo "$other" >unfit/lib/libhdf5.so
refused 'was built for'
echo "Every way of installing works."
