"""Times the Python package beside pyCGNS and h5py, and prints rows for docs/performance.md: make bench-python

Each run is a process of its own. The programs take turns, and the best run counts.
"""

import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import CGNS.MAP
import h5py
import numpy as np

import parcgns

RUNS = 5
GIGABYTE = 10**9
MEBIBYTE = 1 << 20
# Neither peer syncs.
UNSYNCED = "sync=off"


def write_zones(path: Path) -> None:
    """1,000 structured zones of 28 nodes each."""
    xyz = np.stack(np.meshgrid(*[np.arange(5.0)] * 3, indexing="ij"), axis=-1)
    with parcgns.create(path) as out:
        base = out.base("Base", 3, 3)
        for number in range(1000):
            zone = base.structured_zone(f"Zone{number}", (5, 5, 5))
            zone.write_coordinates(xyz)
            fields = ["Density", "MomentumX", "MomentumY", "MomentumZ", "Energy", "Pressure", "Temperature"]
            zone.solution("Flow", "CellCenter").write(fields, np.ones((4, 4, 4, 7)))
            for axis in range(3):
                for side in (1, 5):
                    begin, end = [1, 1, 1], [5, 5, 5]
                    begin[axis] = end[axis] = side
                    points = parcgns.PointRange(begin, end)
                    zone.add_boundary(f"Wall{axis}{side}", "BCWall", "Vertex", points, family=False)


def jobs(folder: Path) -> dict[str, Callable[[Any], object]]:
    zones, array, copy = (str(folder / name) for name in ("zones.cgns", "array.cgns", "copy.cgns"))
    return {
        "load": lambda _: parcgns.load(zones),
        "load by pyCGNS": lambda _: CGNS.MAP.load(zones),
        "save": lambda tree: parcgns.save(copy, tree, options=UNSYNCED),
        "save by pyCGNS": lambda tree: CGNS.MAP.save(copy, tree),
        "read": lambda _: np.asarray(parcgns.open(array)["Values"]),
        "read by h5py": lambda _: h5py.File(array)["Values/ data"][:],
        "read the bytes": lambda _: np.fromfile(array, np.uint8, GIGABYTE),
    }


def peak_memory() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10


def current_memory() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()


def run_job(folder: Path, name: str) -> None:
    """Prints the seconds, and the most bytes that the job adds to the memory."""
    tree = parcgns.load(folder / "zones.cgns") if name.startswith("save") else None
    (folder / "copy.cgns").unlink(missing_ok=True)
    memory, start = current_memory(), time.perf_counter()
    result = jobs(folder)[name](tree)
    print(time.perf_counter() - start, peak_memory() - memory)
    del result


def best_of(folder: Path, *names: str) -> list[tuple[float, ...]]:
    def run(name: str) -> tuple[float, ...]:
        return tuple(map(float, subprocess.check_output([sys.executable, __file__, folder, name]).split()))

    return [min(runs) for runs in zip(*([run(name) for name in names] for _ in range(RUNS)), strict=True)]


def print_row(work: str, times: list[float], result: float, unit: str, most: float) -> None:
    seconds = " | ".join([*(f"{time:.3g}" for time in times), "", "", ""][:3])
    print(f"| {work} | {seconds} | {result:.3g} {unit} | ≤ {most:g} | {'yes' if result <= most else '**no**'} |")


def main(folder: Path) -> None:
    print("| Work | Seconds | Peer | Floor | Result | Target | Met |\n|---|---|---|---|---|---|---|")
    write_zones(folder / "zones.cgns")
    for verb in ("load", "save"):
        (ours, _), (peer, _) = best_of(folder, verb, f"{verb} by pyCGNS")
        print_row(f"{verb.title()} 1,000 zones, Python", [ours, peer], ours / peer, "× pyCGNS", 0.1)

    # A child's peak memory starts at its parent's, so this process must never hold the array.
    values = ["Values", np.broadcast_to(1.5, GIGABYTE // 8), [], "DataArray_t"]
    parcgns.save(folder / "array.cgns", ["CGNSTree", None, [values], "CGNSTree_t"])
    (ours, memory), (peer, _), (floor, _) = best_of(folder, "read", "read by h5py", "read the bytes")
    print_row("Read 1 GB, Python, checksums", [ours, peer, floor], ours / peer, "× h5py", 1)
    print_row("… its memory", [], (memory - GIGABYTE) / MEBIBYTE, "MiB beyond the array", 128)


if __name__ == "__main__":
    if len(sys.argv) == 3:
        run_job(Path(sys.argv[1]), sys.argv[2])
    else:
        with tempfile.TemporaryDirectory() as name:
            main(Path(name))
