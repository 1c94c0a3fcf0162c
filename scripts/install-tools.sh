#!/usr/bin/env bash
# Installs what a job needs and this machine lacks: install-tools.sh serial|mpi|build|test|lint|python|petsc|cluster
set -euo pipefail

packages=(build-essential pkg-config)
[[ $1 == serial ]] || packages+=(libclang-dev libopenmpi-dev openmpi-bin)
[[ $1 == serial || $1 == mpi || $1 == python ]] || packages+=(libhdf5-openmpi-dev)
[[ $1 == test ]] && packages+=(cgns-convert python3-venv strace time cmake gfortran)
[[ $1 == lint || $1 == python ]] && packages+=(python3-venv)
[[ $1 == petsc ]] && packages+=(python3-venv libblas-dev liblapack-dev zlib1g-dev)
[[ $1 == cluster ]] && packages+=(iproute2 procps fuse3 moosefs-{master,chunkserver,client} glusterfs-{server,client})
command -v cargo >/dev/null || packages+=(ca-certificates curl)

if command -v apt-get >/dev/null; then
    missing=()
    for package in "${packages[@]}"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
    done
    if ((${#missing[@]})); then
        as_root=(env DEBIAN_FRONTEND=noninteractive)
        ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
        "${as_root[@]}" apt-get update -qq
        "${as_root[@]}" apt-get install -y -qq --no-install-recommends "${missing[@]}"
    fi
else
    echo "This is not Debian, so these are taken to be installed: ${packages[*]}" >&2
fi

command -v cargo >/dev/null || curl --proto =https -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path

case $1 in
test) modules=(h5py vtk) imports='import h5py, vtkmodules' ;;
lint) modules=(ruff mypy) imports='import ruff, mypy' ;;
python)
    modules=(h5py hypothesis matplotlib mpi4py mypy pycgns pytest pyvista ruff)
    imports='import CGNS, h5py, hypothesis, matplotlib, mpi4py, mypy, pytest, pyvista, ruff'
    ;;
*) exit 0 ;;
esac
if ! "$PARCGNS_PYTHON" -c "$imports" 2>/dev/null; then
    if [[ $PARCGNS_PYTHON == */target/python/* ]]; then
        [[ -x ${PARCGNS_PYTHON%python}pip ]] || python3 -m venv "${PARCGNS_PYTHON%/bin/python}"
        "$PARCGNS_PYTHON" -m pip install --quiet --no-compile "${modules[@]}"
    else
        echo "PARCGNS_PYTHON lacks one of ${modules[*]}, so what needs them will be skipped or fail" >&2
    fi
fi
