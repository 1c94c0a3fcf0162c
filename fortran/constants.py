"""Takes the constants and the name tables from the C sources, and writes Fortran's include files."""

from __future__ import annotations

import re
from pathlib import Path

from signatures import HERE, without_comments

# A name that a module or an include file declares is lost to the programs that use it. So these have
# the constants that CGNS gives them, and no others.
IN_MODULE = re.compile(
    r"CG(IO)?_(MODE|FILE)_\w+|CG_CONFIG_\w+|CG_(OK|ERROR|NODE_NOT_FOUND|INCORRECT_PATH|NO_INDEX_DIM|Null|UserDefined)"
)
IN_CGNSLIB_F = re.compile(r"CG_(MODE|FILE)_\w+|CG_(OK|ERROR|NODE_NOT_FOUND|INCORRECT_PATH|NO_INDEX_DIM|Null|UserDefined)")
IN_CGNS_IO_F = re.compile(r"CGIO_(MODE|FILE|MAX)_\w+")
OLD_NAMES = {
    "MODE_READ": 0, "MODE_WRITE": 1, "MODE_MODIFY": 2,
    "ALL_OK": 0, "ERROR": 1, "NODE_NOT_FOUND": 2, "INCORRECT_PATH": 3,
}
TRANSFER_MODES = {"CGP_INDEPENDENT": 0, "CGP_COLLECTIVE": 1}


def defined(include: Path, names: re.Pattern[str]) -> dict[str, int]:
    text = "".join(without_comments(header) for header in sorted(include.glob("*.h")))
    found = re.findall(r"^#define (\w+) (?:\(void \*\))?(-?\d+) *$", text, re.M)
    return {name: int(value) for name, value in found if names.fullmatch(name)}


def enumerated(header: Path, left_out: tuple[str, ...] = ()) -> dict[str, int]:
    """The values of the header's enumerations, but for those whose type starts with one of `left_out`."""
    values = {}
    for body, type_name in re.findall(r"enum *\{(.*?)\} *(\w*)", without_comments(header), re.S):
        value = -1
        for name, given in re.findall(r"(\w+)(?: *= *(-?\d+))?", "" if type_name.startswith(left_out) else body):
            value = int(given) if given else value + 1
            values[name] = value
    return values


def name_tables() -> dict[str, list[str]]:
    found = re.findall(r"^NAMES\((\w+),([^)]*)\)", (HERE.parent / "src/capi/shim/names.c").read_text(), re.M)
    return {f"{kind}Name": ["Null", "UserDefined", *re.findall(r'"([^"]*)"', names)] for kind, names in found}


def setting(include: Path, name: str) -> int:
    return defined(include, re.compile(name))[name]


def parameters(values: dict[str, int]) -> list[str]:
    return [f"integer(c_int), parameter :: {name} = {value}" for name, value in values.items()]


def index_kind(include: Path) -> str:
    return f"integer, parameter :: cgsize_t = {'c_long_long' if setting(include, 'CG_SIZEOF_SIZE') == 64 else 'c_int'}"


def of_module_cgns(include: Path) -> list[str]:
    is_wide = setting(include, "CG_SIZEOF_SIZE") == 64
    values = {**defined(include, IN_MODULE), **OLD_NAMES, **TRANSFER_MODES, **enumerated(include / "cgnsenums.h")}
    # This is how CGNS 4.5 spells two of them in Fortran.
    values.update(CG_CG_NO_INDEX_DIM=values["CG_NO_INDEX_DIM"], NonShpere=values["NonSphere"])
    return [
        index_kind(include),
        "integer, parameter :: cglong_t = c_long_long, cgid_t = c_double, cgenum_t = c_int",
        f"logical, parameter :: CG_BUILD_64BIT = {'.true.' if is_wide else '.false.'}",
        *parameters(values),
        *(
            f"character(len=32), parameter :: {table}(0:{len(names) - 1}) = "
            f"[character(len=32) :: {', '.join(map(repr, names))}]"
            for table, names in name_tables().items()
        ),
    ]


def of_module_parcgns(include: Path) -> list[str]:
    return parameters({**defined(include, re.compile(r"PARCGNS_\w+")), **enumerated(include / "parcgns.h")})


def in_either_form(values: dict[str, int], tables: dict[str, list[str]]) -> str:
    """Statements from column 7, and none continued, suit both fixed and free source form."""
    lines = [line for name, value in values.items() for line in (f"integer {name}", f"parameter ({name}={value})")]
    lines += [f"character(len=32) {table}(0:{len(names) - 1})" for table, names in tables.items()]
    lines += [f"data {table}({value})/'{name}'/" for table, names in tables.items() for value, name in enumerate(names)]
    return "".join(f"      {line}\n" for line in lines)


def include_files(include: Path) -> dict[str, str]:
    size = setting(include, "CG_SIZEOF_SIZE") // 8
    is_wide = int(size == 8)
    # Particles came after cgnslib_f.h, and have such names as Linear and Pair.
    constants = {
        "CG_BUILD_64BIT": is_wide, "Null": 0, "UserDefined": 1, **defined(include, IN_CGNSLIB_F), **OLD_NAMES,
        **TRANSFER_MODES, **enumerated(include / "cgnsenums.h", ("Particle",)),
    }
    tables = {table: names for table, names in name_tables().items() if not table.startswith("Particle")}
    build = {"CG_BUILD_PARALLEL_F": setting(include, "CG_BUILD_PARALLEL"), "CG_BUILD_64BIT_F": is_wide}
    types = {"cgsize_t": f"integer*{size}", "cglong_t": "integer*8", "cgid_t": "real*8"}
    modern = {
        "HAVE_FORTRAN_95": 1, "HAVE_FORTRAN_2003": 1, "HAVE_FORTRAN_2008TS": 1, "HDF5_HAVE_MULTI_DATASETS": 1,
        "CG_BUILD_HDF5": 1, "CG_BUILD_SCOPE": 0, "CGNS_BASESCOPE": 0, "CGNS_ENUMV(value)": "value",
        "CGNS_ENUMT(type)": "type",
    }
    return {
        "cgnslib_f.h": in_either_form(constants, tables),
        "cgns_io_f.h": in_either_form(defined(include, IN_CGNS_IO_F), {}),
        "cgnstypes_f.h": macros({**build, **types, **{name.upper(): text for name, text in types.items()}}),
        "cgnstypes_f03.h": macros({**build, **modern}),
        "cgnswin_f.h": "! Only compilers for Windows need anything here.\n",
    }


def macros(values: dict[str, object]) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in values.items())
