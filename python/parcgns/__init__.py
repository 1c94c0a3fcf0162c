"""Reads and writes CGNS meshes and solutions as NumPy arrays, on one process or many.

with parcgns.open("wing.cgns") as file:
    density = file.zone("Base/Wing").solution("Flow")["Density"][:]

tree = parcgns.load("wing.cgns")   # [name, value, children, label]
parcgns.save("copy.cgns", tree)
"""

from . import errors, mesh
from ._array import Array, Part
from ._base import Base, Family, Step
from ._boundary import Boundary, Connection, DataSet, Periodic
from ._check import Finding, check
from ._fields import Fields
from ._file import File, create, modify, open
from ._native import HAS_MPI, VERSION
from ._node import Node
from ._section import Elements, ElementType, Section
from ._series import Checkpoint, Series
from ._tree import load, save
from ._values import History, Link, PointRange, Tree, Unloaded
from ._zone import Particles, Zone
from .errors import CGNSWarning, Error

__version__ = VERSION

__all__ = [
    "HAS_MPI",
    "Array",
    "Base",
    "Boundary",
    "CGNSWarning",
    "Checkpoint",
    "Connection",
    "DataSet",
    "ElementType",
    "Elements",
    "Error",
    "Family",
    "Fields",
    "File",
    "Finding",
    "History",
    "Link",
    "Node",
    "Part",
    "Particles",
    "Periodic",
    "PointRange",
    "Section",
    "Series",
    "Step",
    "Tree",
    "Unloaded",
    "Zone",
    "check",
    "create",
    "errors",
    "load",
    "mesh",
    "modify",
    "open",
    "save",
]
