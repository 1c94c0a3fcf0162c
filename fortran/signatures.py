"""Derives the signature of each Fortran routine from its C prototype.

As a rule, `NAME_f` takes the arguments of `NAME`, and then `ier`. Where Fortran differs, a C file in
this folder defines `internal_NAME`, which is then taken in its place. The tables below say the rest.
"""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent

# These have no routine, or one that is not derived.
LEFT_OUT = re.compile(
    r"cg_(\w+Name|get_name|free|go(to|rel)(_f08)?|golist|where|error_handler)"
    r"|cgio_(compute_data_size|configure|find_file|(check|copy)_dimensions)"
)

# A pointer to `const` is an array. Any other is one number, unless it has one of these names.
ARRAYS = {
    "axis", "cells", "center", "coordinates", "donor_points", "donor_range", "donor_ranges", "fields", "ids",
    "layers", "local_numbers", "normal_index", "numbers", "offsets", "parents", "point", "points", "range", "ranges",
    "rate", "shape", "sizes", "terms", "transform", "transforms", "translation", "values", "vector",
}
ARRAYS_OF_REALS = {"angle"}

# CGNS 4.5 gives no interface to a routine with a `void *`, nor a fitting one to these. So programs pass
# them numbers for arrays, and integers of other kinds.
UNCHECKED = re.compile(
    r"cg_((poly_)?(section_write|elements_\w+)|section_(general_write|initialize)|parent_data_\w+|ptset_(read|write)"
    r"|(sol|discrete)_ptset_(read|write)|conn_(read|write)_short)"
    r"|cgp_(elements_\w+|array_write)|cgio_(children_ids|[gs]et_dimensions|is_supported)"
)

# These take the `c_loc` of their values.
BY_ADDRESS = re.compile(r"cgp?_particle_\w+|cg_configure")

# Routines that answer to the name of another, when the types of their arguments say so.
VARIANTS = {"cg_configure_handler": "cg_configure", "cg_boco_normal_write_wide": "cg_boco_normal_write"}

# A mesh counts from 0 in C, and from 1 in Fortran. Single numbers with these names are converted.
OF_MESHES = re.compile(r"parcgns_(mesh|block)\w*")
COUNTED = {"array", "boundary", "cell", "face", "interface_number", "neighbour", "part", "vertex", "zone_number"}
# Any other array of integers needs a function in meshes.c, which converts it.
NOT_COUNTED = {"ranks"}


@dataclass(frozen=True)
class Argument:
    name: str
    # The C type, without `const` and stars. An enumeration is an `int`, and a function a `function`.
    type: str
    stars: int
    is_const: bool

    @property
    def is_array(self) -> bool:
        is_named = self.name in ARRAYS or (self.type == "float" and self.name in ARRAYS_OF_REALS)
        return self.stars > 0 and (self.is_const or is_named)


@dataclass(frozen=True)
class Routine:
    # Without the `_f`.
    name: str
    # The C function that it calls.
    function: str
    result: str
    arguments: list[Argument]

    @property
    def is_adapted(self) -> bool:
        return self.function != self.name

    @property
    def is_unchecked(self) -> bool:
        if self.name in (*VARIANTS, *VARIANTS.values()) or self.name.startswith("parcgns_"):
            return False
        has_values = any(argument.type == "void" and argument.stars == 1 for argument in self.arguments)
        return has_values or bool(UNCHECKED.fullmatch(self.name)) or self.name.startswith("cgp_particle_")

    def counts_from_zero(self, argument: Argument) -> bool:
        return bool(OF_MESHES.fullmatch(self.name)) and argument.name in COUNTED and not argument.is_array


def without_comments(path: Path) -> str:
    return re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.S)


def argument(text: str) -> Argument:
    words = [word for word in re.findall(r"\w+", text) if word != "const"]
    is_enumeration = re.fullmatch(r"[A-Z]\w+_t", words[0])
    return Argument(words[1], "int" if is_enumeration else words[0], text.count("*"), "const " in text)


def declared_in(text: str, prefix: str) -> list[Routine]:
    text = re.sub(r"CGNS_ENUMT\((\w+)\)", r"\1", text)
    text = re.sub(r"\w+ \(\*(\w+)\)\([^)]*\)", r"function \1", text)
    pattern = rf"^(int|void|const char \*) ?({prefix}((?:cg|cgp|cgio|parcgns)_\w+))\(([^)]*)\)" + (" {" if prefix else ";")
    return [
        Routine(name, function, result, [argument(part) for part in listed.split(",") if part != "void"])
        for result, function, name, listed in re.findall(pattern, text, re.M)
        if not LEFT_OUT.fullmatch(name)
    ]


def c_functions(include: Path) -> dict[str, Routine]:
    text = "".join(without_comments(header) for header in sorted(include.glob("*.h")))
    return {routine.name: routine for routine in declared_in(text, "")}


def routines(include: Path) -> list[Routine]:
    """All routines of a library that has the headers in `include`."""
    found = c_functions(include)
    adapters = "".join(without_comments(source) for source in sorted(HERE.glob("*.c")))
    for routine in declared_in(adapters, "internal_"):
        if "cgp_open" in found or not routine.name.startswith("cgp_"):
            found[routine.name] = routine
    check_meshes(include, list(found.values()))
    return list(found.values())


def check_meshes(include: Path, found: list[Routine]) -> None:
    """Stops at any number of a mesh that might reach Fortran counted from 0."""
    for routine in found:
        if OF_MESHES.fullmatch(routine.name) and not routine.is_adapted:
            for given in routine.arguments:
                if given.is_array and given.type in ("int", "cgsize_t", "int64_t") and given.name not in NOT_COUNTED:
                    sys.exit(f"If `{given.name}` of {routine.name} counts from 0, define internal_{routine.name} "
                             "in fortran/meshes.c. Otherwise add it to NOT_COUNTED in fortran/signatures.py")
    lists = re.findall(r"\{([^}]*PARCGNS_CELL_TYPES[^}]*)\}", without_comments(include / "parcgns.h"))[0]
    for name in re.findall(r"PARCGNS_\w+", lists):
        if f"case {name}:" not in (HERE / "meshes.c").read_text():
            sys.exit(f"Say in fortran/meshes.c whether {name} counts from 0")
