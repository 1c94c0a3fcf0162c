#!/usr/bin/env python3
"""Renders a checkpoint of examples/heat.rs, by rank and by temperature: picture.py FILE OUT.png

It needs VTK, and without a display OSMesa (Debian: libosmesa6).
"""

import sys

import vtk


def view(mesh: vtk.vtkDataSet, field: str, colours: vtk.vtkScalarsToColors, left: float) -> vtk.vtkRenderer:
    mapper = vtk.vtkDataSetMapper(input_data=mesh, lookup_table=colours, scalar_range=mesh.cell_data[field].GetRange())
    mapper.SetScalarModeToUseCellFieldData()
    mapper.SelectColorArray(field)
    actor = vtk.vtkActor(mapper=mapper)
    actor.property.EdgeVisibilityOn()
    actor.property.ambient, actor.property.diffuse, actor.property.edge_color = 0.45, 0.55, (0.25, 0.25, 0.25)
    renderer = vtk.vtkRenderer(background=(1, 1, 1), viewport=(left, 0, left + 0.5, 1))
    renderer.AddActor(actor)
    renderer.active_camera.Azimuth(-30)
    renderer.active_camera.Elevation(25)
    renderer.ResetCamera()
    renderer.active_camera.Zoom(0.98)
    return renderer


def main() -> None:
    reader = vtk.vtkCGNSReader(file_name=sys.argv[1])
    reader.UpdateInformation()
    reader.EnableAllCellArrays()
    reader.Update()
    surface = vtk.vtkDataSetSurfaceFilter(input_data=reader.GetOutput().GetBlock(0).GetBlock(0), nonlinear_subdivision_level=0)
    surface.Update()
    mesh = surface.GetOutput()
    by_rank = vtk.vtkLookupTable(hue_range=(0, 0.85), saturation_range=(0.5, 0.5))
    by_temperature = vtk.vtkColorTransferFunction()
    for value, colour in [(0, (0.23, 0.3, 0.75)), (0.5, (0.9, 0.9, 0.9)), (1, (0.71, 0.02, 0.15))]:
        by_temperature.AddRGBPoint(value, *colour)
    window = vtk.vtkRenderWindow(off_screen_rendering=True, size=(1000, 420))
    window.AddRenderer(view(mesh, "Rank", by_rank, 0))
    window.AddRenderer(view(mesh, "Temperature", by_temperature, 0.5))
    window.Render()
    image = vtk.vtkWindowToImageFilter(input=window)
    image.Update()
    vtk.vtkPNGWriter(file_name=sys.argv[2], input_data=image.GetOutput()).Write()


if __name__ == "__main__":
    main()
