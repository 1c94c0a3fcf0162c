#!/usr/bin/env bash
# Builds the Fortran interface for the installed C headers: build.sh HEADERS FOLDER C-COMPILER FORTRAN-COMPILER...
#
# FOLDER gets the objects for the library, and in `include` what programs need.
set -euo pipefail
sources=$(realpath "$(dirname "$0")") headers=$(realpath "$1") c_compiler=$3
mkdir -p "$2/include"
cd "$2"
shift 3

python3 -B "$sources/generate.py" "$headers" .
for source in "$sources"/*.c; do
    "$c_compiler" -O2 -fPIC -Wall -I"$headers" -c "$source" -o "parcgns-fortran-$(basename "$source" .c).o"
done
# These only pass arguments on, so optimising them would gain nothing.
for source in cgns.f90 parcgns.f90 "$sources/support.f90" routines.f90; do
    "$@" -fPIC -I. -c "$source" -o "parcgns-f90-$(basename "$source" .f90).o"
done
mv {cgns,parcgns}.{f90,mod} ./*.h include
