#!/usr/bin/env bash
# Builds and installs the C library and the tools: install.sh PREFIX [library]
#
# INDEX_BITS (64 or 32), PROFILE (release or dev), MPICC, CC, HDF5_DIR and DESTDIR are honoured.
# FC names the Fortran compiler, and FC=no leaves out Fortran.
# HDF5=no leaves out libhdf5, and MPI=no leaves out both.
# PARCGNS_ARCHIVE names a static library that Cargo has built already, as `make test` does.
set -euo pipefail
prefix=$(realpath -ms "${1/#\~\//$HOME/}")
cd "$(dirname "$0")/.."

case ${INDEX_BITS:=64} in
64) library_feature=c-library soname=libparcgns.so.0 ;;
32) library_feature=index32 soname=libparcgns32.so.0 ;;
*) echo "INDEX_BITS is '$INDEX_BITS', but must be 64 or 32" >&2 && exit 2 ;;
esac
: "${PROFILE:=release}" "${MPICC:=mpicc}"
built=${CARGO_TARGET_DIR:-target}/${PROFILE/#dev/debug}
version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
root=${DESTDIR:-}$prefix

compiler=$MPICC has_mpi=1 needed=(-lpthread -ldl -lm) tool_flags=()
case ${MPI:-yes},${HDF5:-yes} in
yes,yes)
    hdf5_folder=$(scripts/find-hdf5.sh)
    needed=("-L$hdf5_folder" "-Wl,-rpath,$hdf5_folder" -lhdf5 "${needed[@]}")
    tool_flags=(-C "link-arg=-Wl,-rpath,$hdf5_folder")
    features=(--features "$library_feature") tool_features=()
    ;;
yes,no)
    features=(--no-default-features --features "$library_feature,mpi-direct")
    tool_features=(--no-default-features --features "cli,mpi-direct")
    ;;
no,yes | no,no)
    compiler=${CC:-cc} has_mpi=0
    features=(--no-default-features --features "$library_feature")
    tool_features=(--no-default-features --features cli)
    ;;
*) echo "MPI is '${MPI:-yes}' and HDF5 is '${HDF5:-yes}', but each must be yes or no" >&2 && exit 2 ;;
esac

if [[ -z ${PARCGNS_ARCHIVE:-} ]]; then
    cargo rustc --locked --lib --profile "$PROFILE" "${features[@]}" --crate-type staticlib
    PARCGNS_ARCHIVE=$built/libparcgns.a
fi
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$root"/{include,lib/pkgconfig,lib/cmake/{cgns,parcgns}}
install -m 644 include/*.h "$root/include"
sed -i "s/^#define CG_SIZEOF_SIZE .*/#define CG_SIZEOF_SIZE $INDEX_BITS/" "$root/include/cgnstypes.h"
cp src/capi/shim/exports.map "$work"
if ((!has_mpi)); then
    sed -i "s/^#define CG_BUILD_PARALLEL .*/#define CG_BUILD_PARALLEL 0/" "$root/include/cgnstypes.h"
    rm "$root/include/pcgnslib.h"
    sed -i 's/ cgp_\*;//' "$work/exports.map"
fi

# With the bitcode left in, a system's older LLVM plugin would drop objects from the archive's index.
objcopy --remove-section=.llvmbc --remove-section=.llvmcmd "$PARCGNS_ARCHIVE" "$work/libcgns.a"
for source in src/capi/shim/*.c; do
    "$compiler" -O2 -fPIC -Wall -I"$root/include" -c "$source" -o "$work/parcgns-$(basename "$source" .c).o"
done

fortran=$(scripts/find-fortran.sh $has_mpi)
rm -f "$root"/include/{cgns,parcgns}.{mod,f90} "$root"/include/cgns*_f{,03}.h
# shellcheck disable=SC2086 # A compiler's command may have several words.
if [[ $fortran ]] && fortran/build.sh "$root/include" "$work/fortran" "$compiler" $fortran; then
    install -m 644 "$work"/fortran/include/* "$root/include"
    sed -i "s/^#define CG_BUILD_FORTRAN .*/#define CG_BUILD_FORTRAN 1/" "$root/include/cgnsconfig.h"
    mv "$work"/fortran/*.o "$work"
    # Each compiler has its own names for what a module holds.
    of_modules=$(nm --defined-only --extern-only "$work"/parcgns-f90-*cgns.o | awk 'NF == 3 { printf " %s;", $3 }')
    sed -i "s/global:/&$of_modules/" "$work/exports.map"
    echo "The Fortran modules are built with $fortran."
elif [[ $fortran && ${FC:-} ]]; then
    echo "The Fortran modules could not be built with FC=$FC. Name another compiler, or give FC=no." >&2 && exit 1
elif [[ $fortran ]]; then
    echo "The Fortran modules are left out, since they could not be built with $fortran and python3." >&2
fi
ar rs "$work/libcgns.a" "$work"/*.o
"$compiler" -shared -o "$work/$soname" -Wl,-soname,$soname,--version-script,"$work/exports.map" \
    -Wl,--gc-sections,-z,defs,-z,nodelete,--whole-archive "$work/libcgns.a" -Wl,--no-whole-archive "${needed[@]}"
install -m 644 "$work/libcgns.a" "$root/lib"
install -m 755 "$work/$soname" "$root/lib"
ln -sf $soname "$root/lib/libcgns.so"
# A program that was linked to CGNS 4.5 asks for this name. It is kept apart, so that only those who
# add the folder to LD_LIBRARY_PATH switch.
mkdir -p "$root/lib/cgns-4.5"
ln -sf ../$soname "$root/lib/cgns-4.5/libcgns.so.4.5"

cat >"$root/lib/pkgconfig/parcgns.pc" <<END
prefix=${prefix// /\\ }

Name: parcgns
Description: The CGNS 4.5 interface$( ((has_mpi)) && echo " on any number of MPI ranks. Compile and link with mpicc")
Version: $version
Cflags: -I\${prefix}/include
Libs: -L\${prefix}/lib -Wl,-rpath,\${prefix}/lib -lcgns
Libs.private: ${needed[*]}
END
sed 's/^Name: .*/Name: cgns/; s/^Version: .*/Version: 4.5.0/' "$root/lib/pkgconfig/parcgns.pc" >"$root/lib/pkgconfig/cgns.pc"

for package in cgns:4.5.0 "parcgns:$version"; do
    name=${package%:*}
    for part in config config-version; do
        sed "s|@VERSION@|${package#*:}|; s|@SONAME@|$soname|; s|@NEEDED@|${needed[*]}|; s|@HAS_MPI@|$has_mpi|" \
            "scripts/cmake/$part.cmake" >"$root/lib/cmake/$name/$name-$part.cmake"
    done
done

[[ ${2:-} == library ]] && exit
for tool in parcgns cgns-check; do
    cargo rustc --locked --bin $tool --profile "$PROFILE" "${tool_features[@]}" -- "${tool_flags[@]}"
    install -D "$built/$tool" "$root/bin/$tool"
done
"$root/bin/parcgns" manuals "$root/share"
echo "parcgns $version is installed in $prefix"
