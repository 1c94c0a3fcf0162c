"""Prints what VTK's CGNS reader finds in a file, as JSON: view.py FILE [TIME]."""

import json
import sys
from collections.abc import Iterator
from typing import Any

from vtkmodules.vtkCommonDataModel import vtkCompositeDataSet, vtkDataObject, vtkMultiBlockDataSet
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline
from vtkmodules.vtkIOCGNSReader import vtkCGNSReader


def leaves(block: vtkDataObject, path: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if isinstance(block, vtkMultiBlockDataSet):
        for index in range(block.GetNumberOfBlocks()):
            yield from leaves(block.GetBlock(index), f"{path}/{block.GetMetaData(index).Get(vtkCompositeDataSet.NAME())}")
    elif block is not None:
        groups = (block.GetPointData(), block.GetCellData())
        arrays = [group.GetArray(index) for group in groups for index in range(group.GetNumberOfArrays())]
        fields = {array.GetName(): [array.GetTuple1(at) for at in range(array.GetNumberOfTuples())] for array in arrays}
        cells = [block.GetCell(at).GetBounds() for at in range(block.GetNumberOfCells())]
        bounds = [(max if side % 2 else min)(cell[side] for cell in cells) for side in range(6)]
        yield path, {"cells": len(cells), "bounds": bounds, "fields": fields}


if __name__ == "__main__":
    reader = vtkCGNSReader()
    reader.SetFileName(sys.argv[1])
    reader.SetLoadBndPatch(True)
    reader.UpdateInformation()
    reader.EnableAllBases()
    reader.EnableAllFamilies()
    reader.EnableAllPointArrays()
    reader.EnableAllCellArrays()
    reader.UpdateTimeStep(float(sys.argv[2]) if len(sys.argv) > 2 else 0.0)
    times = reader.GetOutputInformation(0).Get(vtkStreamingDemandDrivenPipeline.TIME_STEPS())
    json.dump({"times": times, **dict(leaves(reader.GetOutput(), ""))}, sys.stdout)
