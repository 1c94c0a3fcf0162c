"""Prints the numbers of each file's solutions, whose values must all be that number: flows.py FILE..."""

import sys

import h5py

for path in sys.argv[1:]:
    with h5py.File(path) as file:
        zone = file["Base/Zone"]
        numbers = sorted(int(name.removeprefix("Flow")) for name in zone if name.startswith("Flow"))
        assert all((zone[f"Flow{number}/Density/ data"][()] == number).all() for number in numbers), path
        print(numbers)
