#!/usr/bin/env bash
# Prints the Fortran compiler for the modules, or nothing if they are left out: find-fortran.sh HAS-MPI
set -euo pipefail

[[ ${FC:-} == no ]] && exit
[[ ${FC:-} ]] && echo "$FC" && exit

# MPI's wrapper comes first, since `use mpi` ties a program to the compiler behind it. It is often
# installed without that compiler.
compilers=(gfortran flang flang-new ifx nvfortran)
mpi_folder=$(dirname "$(command -v "${MPICC:-mpicc}")")
(($1)) && compilers=("$mpi_folder/mpif90" "${compilers[@]}")
for compiler in "${compilers[@]}"; do
    "$compiler" --version &>/dev/null && echo "$compiler" && exit
done
echo "The Fortran modules are left out, since no Fortran compiler was found. FC may name one." >&2
