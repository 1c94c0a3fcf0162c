#!/usr/bin/env bash
# Runs the examples on several rank counts, and checks what they print: test.sh FOLDER
set -euo pipefail
programs=$(realpath "$1")
corpus=${PARCGNS_SHARED:+$(realpath "$PARCGNS_SHARED")/corpus}
fixtures=$(realpath "$(dirname "$0")/../../fixtures")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

run() { timeout 240 mpirun -n "$1" "$programs/${program:-restart}" "${@:2}"; }

run 2 -box mesh.cgns
for ranks in 1 3 7; do
    program=plex run $ranks -mesh mesh.cgns -check | grep '^64 cells, volume 1\.\?, 96 labelled faces'
    program=plex run $ranks -mesh "$fixtures/periodic-sector.cgns" -check | grep '^72 cells, volume 66\.\?[0-9]*, 48 labelled faces'
done
for name in ${corpus:+gmsh-minicfd-2parts cfx-cgnslib-3110-hdf5-110 cgnsorg-sqnz-chunked}; do
    program=plex run 3 -mesh "$corpus/$name.cgns" -check | grep 'labelled faces'
done
for options in "" step_files=on; do
    PARCGNS_OPTIONS=${PARCGNS_OPTIONS:-},$options run 3 -mesh mesh.cgns -write flow.cgns
    run 5 -restart flow.cgns | tee said
    grep -q '^96 labelled faces' said
    grep -q 'every value is as it was written' said
done

# A rank without cells makes PETSc write the mesh twice; a file a step is the way round that.
if run 2 -box one.cgns -cells 1 2>said; then exit 1; fi
grep -m 1 'the ranks disagree.*cg_base_write' said
run 2 -box 'one-%d.cgns' -cells 1 -viewer_cgns_batch_size 1
[[ -e one-1.cgns ]]

for file in ${corpus:+"$corpus"/petsc-*.cgns}; do
    run 3 -read "$file" -components 5 | tee said
    run 1 -read "$file" -components 5 | diff - said
done

# The checker's advice for PETSc. Its own reader takes cells of one type, and plex.c takes any.
mend() { "$PARCGNS_TOOL" convert "$corpus/$1.cgns" mended.cgns --join --sections by-type --bc-faces; }
if [[ $corpus ]]; then
    mend adapco-tut21
    run 3 -mesh mended.cgns -write flow.cgns | grep '^960 labelled faces'
    mend maia-s-twoblocks
    run 3 -mesh mended.cgns -write flow.cgns | grep '^704 labelled faces'
    mend pyhope-spheremesh01
    program=plex run 3 -mesh mended.cgns -check | grep '^113 cells.* 48 labelled faces'
fi
