#!/usr/bin/env python3
"""Writes the C prototypes, and the manual's table of functions, from the `export!` blocks.

With --check it changes nothing, and fails if they are out of date.
"""

import re
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BEGIN = "/* From here on, scripts/c-interface.py writes the prototypes. */\n"
END = "/* End of the prototypes. */\n"
TABLE = "| Topic | Functions |\n"

PLAIN = {
    "c_int": "int", "FileNumber": "int", "f32": "float", "c_char": "char", "Size": "cgsize_t",
    "Text": "const char *", "Name": "const char *", "Data": "const void *", "Buffer": "void *",
    "MPI_Comm": "MPI_Comm", "MPI_Info": "MPI_Info", "PioMode": "PIOmode_t",
    "IoNumber": "int", "Id": "double", "i64": "cglong_t",
}
ENUMERATIONS = {
    "Amount": "SubstanceAmountUnits", "Angle": "AngleUnits", "AreaKind": "AreaType",
    "ArbitraryMotion": "ArbitraryGridMotionType", "Average": "AverageInterfaceType",
    "BoundaryKind": "BCType", "ConnectionKind": "GridConnectivityType",
    "Current": "ElectricCurrentUnits", "DataKind": "BCDataType",
    "Intensity": "LuminousIntensityUnits", "Length": "LengthUnits", "Location": "GridLocation",
    "Mass": "MassUnits", "RigidMotion": "RigidGridMotionType", "PointSetKind": "PointSetType",
    "Simulation": "SimulationType", "Temperature": "TemperatureUnits", "Time": "TimeUnits",
    "WallFunction": "WallFunctionType", "ZoneKind": "ZoneType",
    "FlowGoverning": "GoverningEquationsType", "FlowModel": "ModelType",
    "ParticleGoverning": "ParticleGoverningEquationsType", "ParticleModel": "ParticleModelType",
}
# Declared by hand in the headers.
OTHERS = {
    "errors": ["cg_get_error", "cg_error_print", "cg_error_exit", "cgp_error_exit"],
    "navigation": ["cg_goto", "cg_gorel", "cg_goto_f08", "cg_gorel_f08"],
    "io_files": [
        "cgio_error_code", "cgio_error_message", "cgio_error_exit", "cgio_error_abort", "cgio_cleanup",
    ],
    "io_values": ["cgio_compute_data_size"],
}


def c_type(rust: str) -> str:
    outer, _, inner = rust.removesuffix(">").partition("<")
    if outer in ("Code", "Unchecked"):
        return ENUMERATIONS.get(inner, inner) + "_t"
    if not inner:
        return PLAIN[rust]
    target = c_type(inner)
    return ("const " if outer == "In" else "") + target + ("*" if target.endswith("*") else " *")


def parameter(text: str) -> str:
    name, rust = (part.strip(" \n_") for part in text.split(":"))
    if rust == "Option<Handler>":
        return f"void (*{name})(int, char *)"
    declared = c_type(rust)
    return declared + ("" if declared.endswith("*") else " ") + name


def prototype(name: str, parameters: str) -> str:
    words = [parameter(text).replace(" ", "\0") for text in parameters.split(",") if text.strip()]
    line = f"int\0{name}({', '.join(words) or 'void'});"
    return textwrap.fill(line, 100, subsequent_indent="    ").replace("\0", " ") + "\n"


def replace_between(text: str, begin: str, end: str, new: str) -> str:
    start = text.index(begin) + len(begin)
    return text[:start] + new + text[text.index(end, start):]


def generate() -> dict[Path, str]:
    headers, table = {"cg_": "", "cgp_": "", "cgio_": ""}, "|---|---|\n"
    for source in sorted((ROOT / "src/capi/functions").glob("*.rs")):
        text = source.read_text()
        topic = text.splitlines()[0].removeprefix("//! ")
        found = re.findall(r"^    (?:Local|Change|Load|Read|Write) fn (cg(?:p|io)?_\w+)\(([^)]*)\)", text, re.M)
        for prefix in headers:
            own = "".join(prototype(*function) for function in found if function[0].startswith(prefix))
            headers[prefix] += f"\n/* {topic} */\n{own}" if own else ""
        names = OTHERS.get(source.stem, []) + [name for name, _ in found]
        if names:
            table += f"| {source.stem.replace('io_', 'plain ').capitalize()} | {' '.join(f'`{name}`' for name in names)} |\n"
    places = [
        ("include/cgnslib.h", BEGIN, END, headers["cg_"] + "\n"),
        ("include/pcgnslib.h", BEGIN, END, headers["cgp_"] + "\n"),
        ("include/cgns_io.h", BEGIN, END, headers["cgio_"] + "\n"),
        ("docs/c-functions.md", TABLE, "| Names |", table),
    ]
    return {ROOT / path: replace_between((ROOT / path).read_text(), *rest) for path, *rest in places}


def main() -> None:
    for path, text in generate().items():
        if "--check" not in sys.argv:
            path.write_text(text)
        elif path.read_text() != text:
            sys.exit(f"{path} is out of date; run scripts/c-interface.py")


if __name__ == "__main__":
    main()
