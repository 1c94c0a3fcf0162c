#!/usr/bin/env bash
# Builds an HDF5 with the subfiling driver, and tests subfiling=on against it: test-subfiling.sh FOLDER
set -euo pipefail
folder=$(realpath -m "$1")
cd "$(dirname "$0")/.."

if [[ ! -e $folder/hdf5/lib/libhdf5.so ]]; then
    # Distributions leave the driver out. This crate holds HDF5's source.
    mkdir -p "$folder/source/src"
    touch "$folder/source/src/lib.rs"
    printf '[package]\nname = "source"\nedition = "2024"\n[dependencies]\nhdf5-metno-src = "=0.10.6"\n[workspace]\n' >"$folder/source/Cargo.toml"
    cargo vendor --quiet --respect-source-config --manifest-path "$folder/source/Cargo.toml" "$folder/source/vendor" >/dev/null
    python3 -m venv "$folder/python" && "$folder/python/bin/pip" install --quiet "cmake>=3.26"
    PATH=$folder/python/bin:$PATH
    cmake -S "$folder/source/vendor/hdf5-metno-src/ext/hdf5" -B "$folder/build" -DCMAKE_INSTALL_PREFIX="$folder/hdf5" \
        -DCMAKE_BUILD_TYPE=Release -DCMAKE_C_FLAGS_RELEASE="-O1 -DNDEBUG" -DBUILD_STATIC_LIBS=OFF -DBUILD_TESTING=OFF \
        -DHDF5_BUILD_{TOOLS,UTILS,EXAMPLES,HL_LIB}=OFF -DHDF5_ENABLE_{PARALLEL,SUBFILING_VFD,ZLIB_SUPPORT}=ON \
        -DHDF5_NO_PACKAGES=ON
    cmake --build "$folder/build" --parallel "$(nproc)" --target install
fi

export HDF5_DIR=$folder/hdf5 CARGO_TARGET_DIR=$folder/target RUSTFLAGS="-C link-arg=-Wl,-rpath,$folder/hdf5/lib"
cargo test --locked --test suite -- --ignored subfiling::
