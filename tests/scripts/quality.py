"""Prints VTK's extremes of volume, edge ratio and equiangle skew in a test mesh, as JSON: quality.py FILE."""

import json
import sys

import h5py
from vtkmodules import vtkCommonDataModel
from vtkmodules.vtkFiltersVerdict import vtkMeshQuality

# By the standard's code: VTK's name for the measures, its class of cell, and its name for the size.
SHAPES = {
    5: ("Triangle", "vtkTriangle", "Area"),
    7: ("Quad", "vtkQuad", "Area"),
    10: ("Tet", "vtkTetra", "Volume"),
    12: ("Pyramid", "vtkPyramid", "Volume"),
    14: ("Wedge", "vtkWedge", "Volume"),
    17: ("Hex", "vtkHexahedron", "Volume"),
}

zone = h5py.File(sys.argv[1])["Base/Zone"]
axes = [array[" data"][()] for _, array in sorted(zone["GridCoordinates"].items())]
shape, kind, size = SHAPES[zone["Part1/ data"][0]]
cell = getattr(vtkCommonDataModel, kind)()
names = {"volume": size, "aspect_ratio": "EdgeRatio", "skewness": "EquiangleSkew"}
values: dict[str, list[float]] = {key: [] for key, name in names.items() if hasattr(vtkMeshQuality, shape + name)}
for numbers in zone["Part1/ElementConnectivity/ data"][()].reshape(-1, cell.GetNumberOfPoints()):
    for corner, number in enumerate(numbers):
        cell.GetPoints().SetPoint(corner, [*(axis[number - 1] for axis in axes), 0.0][:3])
    for key, each in values.items():
        # Releases of VTK differ in which way round a prism has a positive volume.
        each.append(abs(getattr(vtkMeshQuality, shape + names[key])(cell)))
json.dump({key: [min(each), max(each)] for key, each in values.items()}, sys.stdout)
