"""The prototypes in the headers."""

import re
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[3] / "include"


def prototypes():
    """For each function, the types and names of its parameters."""
    found = {}
    for header in ["cgnslib.h", "pcgnslib.h", "cgns_io.h"]:
        text = (INCLUDE / header).read_text()
        text = " ".join(text[text.index("/* From here on"):].split())
        for function, parameters in re.findall(r"int (cg\w+)\(([^;]*)\);", text):
            pairs = [re.fullmatch(r" ?(.*?) ?(\w+)", one) for one in parameters.split(",")]
            if all(pairs):
                found[function] = [pair.groups() for pair in pairs]
    return found


def enumerations():
    """For each enumeration, the number of its values."""
    text = re.sub(r"/\*.*?\*/", "", (INCLUDE / "cgnsenums.h").read_text(), flags=re.S)
    bodies = re.findall(r"typedef enum \{(.*?)\} (\w+);", text, re.S)
    return {name: len([word for word in body.split(",") if word.strip()]) for body, name in bodies}


PROTOTYPES = prototypes()
ENUMERATIONS = enumerations()
