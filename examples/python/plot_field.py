"""Plots a field of a CGNS file as a PNG in the current folder. It needs matplotlib.

python plot_field.py                  writes the flow around a cylinder, and plots that
python plot_field.py FILE [FIELD]     plots a field of your own file, seen along z
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import parcgns


def write_cylinder(path: Path) -> None:
    """Writes the potential flow around a cylinder, on a structured ring."""
    radius, angle = np.meshgrid(np.geomspace(1, 4, 41), np.linspace(0, 2 * np.pi, 121), indexing="ij")
    position = radius * np.exp(1j * angle)
    speed = np.abs(1 - position**-2)
    with parcgns.create(path) as out:
        zone = out.base("Base", 2, 2).structured_zone("Ring", position.shape)
        zone.write_coordinates(np.stack([position.real, position.imag], axis=-1))
        zone.solution("Flow", "Vertex")["CoefPressure"] = 1 - speed**2


def plot(path: Path, wanted: str | None) -> Path:
    """Draws a dot for each value of the field, in every zone that has it."""
    points, values = [], []
    with parcgns.open(path) as file:
        for zone in file.zones():
            for solution in reversed(zone.solutions()):
                names = [name for name in solution.names() if wanted in (None, name)]
                covers_zone = solution.points() is None and not any(solution.rind)
                if not names or not covers_zone or solution.location not in ("Vertex", "CellCenter"):
                    continue
                wanted = names[0]
                if solution.location == "Vertex":
                    points.append(zone.coordinates()[..., :2].reshape(-1, 2, order="F"))
                else:
                    load = parcgns.mesh.Block.load if zone.kind == "Structured" else load_in_file_order
                    points.append(load(zone).centroids[:, :2])
                values.append(np.ravel(solution[wanted], order="F"))
                break
    if not values:
        sys.exit(f"{path} has no field {wanted or ''} on all vertices or cells of a zone")

    figure = Figure(figsize=(7, 6))
    axes = figure.subplots()
    x, y = np.concatenate(points).T
    figure.colorbar(axes.scatter(x, y, c=np.concatenate(values), s=20), label=wanted)
    axes.set(title=path.name, xlabel="x", ylabel="y", aspect="equal")
    picture = Path(path.with_suffix(".png").name)
    figure.savefig(picture)
    return picture


def load_in_file_order(zone: parcgns.Zone) -> parcgns.mesh.Mesh:
    return parcgns.mesh.Mesh.load(zone, partition="file")


if __name__ == "__main__":
    source = Path(sys.argv[1] if len(sys.argv) > 1 else "cylinder.cgns")
    if len(sys.argv) == 1:
        write_cylinder(source)
    print("wrote", plot(source, sys.argv[2] if len(sys.argv) > 2 else None))
