#!/usr/bin/env bash
# Writes a checkpoint from three hosts, and restarts on four: cluster.sh with demo-cluster.sh CHECKPOINT
set -euo pipefail
cluster=$(dirname "$0")/cluster.sh

for folder in /mnt/moose /mnt/gluster; do
    echo "== $folder"
    "$cluster" run h1:1,h2:1,h3:1 "$1" write $folder/demo.cgns
    "$cluster" run h4:2,h3:1,h2:1,h1:1 "$1" restart $folder/demo.cgns
done
