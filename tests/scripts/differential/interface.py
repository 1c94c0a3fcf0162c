"""The prototypes in the headers."""

import re
from pathlib import Path

INCLUDE = Path(__file__).resolve().parents[3] / "include"
HEADERS = ["cgnslib.h", "pcgnslib.h", "cgns_io.h"]
# The variadic functions get this many moves, and then the word that ends them.
MOVES = 3


def declared():
    """The names of all functions."""
    text = "".join((INCLUDE / header).read_text() for header in [*HEADERS, "cgnsenums.h"])
    return set(re.findall(r"^(?:int |void |const char \*)(cg\w+)\(", text, re.M))


def variadic():
    found = {}
    for suffix, number in [("", "int"), ("_f08", "const int *")]:
        moves = [("const char *", "label"), (number, "number")] * MOVES + [("const char *", "end")]
        found[f"cg_goto{suffix}"] = [("int", "file"), ("int", "base"), *moves]
        found[f"cg_gorel{suffix}"] = [("int", "file"), *moves]
    return found


def prototypes():
    """For each function, the types and names of its parameters."""
    found = variadic()
    for header in HEADERS:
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
