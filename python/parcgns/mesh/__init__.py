"""Distributed meshes: each rank gets a compact group of cells, with ghost cells and its part of each boundary.

Local numbers and ids count from 0. A rank's own cells and vertices come before its ghosts.
"""

from ._distribution import Distribution, Motions, Values
from ._grid import Boundary, Faces, MeshZone
from ._structured import Block, Box, Interface, MultiBlock, Subblock
from ._unstructured import Entities, Mesh, Topology

__all__ = [
    "Block",
    "Boundary",
    "Box",
    "Distribution",
    "Entities",
    "Faces",
    "Interface",
    "Mesh",
    "MeshZone",
    "Motions",
    "MultiBlock",
    "Subblock",
    "Topology",
    "Values",
]
