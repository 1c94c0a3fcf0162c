"""Random calls. Most arguments are plausible, and some are null or just out of range."""

import re

from interface import ENUMERATIONS, MOVES, PROTOTYPES

# These open or close a file, or change what later files are like. They are called in episodes.py.
APART = re.compile(
    r"_(open|close|configure|error_handler|(set|add)_path|set_file_type|free|mpi_|pio_mode|save_as|is_cgns)"
    r"|cgio_(path_|check_file|find_file|compress_file|copy_file|library_version|file_version)"
)
FUNCTIONS = sorted(function for function in PROTOTYPES if not APART.search(function))
CHANGES = re.compile(r"write|delete|initialize|cgio_(create|new|move|copy_node|set)")
REAL_DOUBLE, INTEGER = 4, 2
CODES = {"I4": 2, "R4": 3, "R8": 4, "C1": 5, "I8": 6}

BOX, HEXES, DUST = "/Base/Box", "/Base/Hexes", "/Base/Dust"
# Each position, with the functions that are most at home there.
POSITIONS = {
    "/Base": "equationset|state|convergence|integral|rotating|link|delete",
    BOX: "equationset|state|convergence|integral|rotating|ordinal|fam|link|delete",
    HEXES: "fam|delete",
    DUST: "particle_equationset",
    f"{BOX}/GridCoordinates": "rind|array",
    f"{BOX}/Flow": "rind|gridlocation|array|delete",
    f"{BOX}/Flow/Density": "exp|conversion|units|dataclass",
    f"{BOX}/ZoneBC/Wall": "gridlocation|fam|ordinal|state|delete",
    f"{BOX}/Marks": "ptset|gridlocation",
    f"{BOX}/Marked": "ptset|gridlocation",
    f"{HEXES}/Cells": "rind|descriptor",
    "/Base/Notes": "array|gridlocation|user_data",
    "/Base/Notes/Table": "exp|conversion|units|dataclass",
    "/Base/Walls": "node_|rotating",
    "/Base/Walls/FamBC": "bcdataset",
    "/Base/FlowEquationSet": "cg_(governing|model)",
    "/Base/FlowEquationSet/GoverningEquations": "diffusion",
    f"{DUST}/ParticleEquationSet": "particle_(governing|model)",
}
NODES = ["/", *POSITIONS, "/Base/A", "/Base/Notes/B"]
# Ways from the base. A move is a label with a number, or a name with 0.
ROUTES = [
    [("Zone_t", 1), ("FlowSolution_t", 1), ("DataArray_t", 1)],
    [("Box", 0), ("ZoneBC_t", 1), ("Wall", 0)],
    [("Zone_t", 1), ("ZoneGridConnectivity_t", 1), ("GridConnectivity1to1_t", 1)],
    [("Zone_t", 2), ("Elements_t", 2), ("..", 0)],
    [("Hexes", 0), ("GridCoordinates", 0), ("CoordinateX", 0)],
    [("Family_t", 1), ("FamilyBC_t", 1), (".", 0)],
    [("UserDefinedData_t", 1), ("DataArray_t", 1), ("Nothing", 0)],
    [("FlowEquationSet_t", 1), ("GoverningEquations_t", 1), ("Zone_t", 1)],
]
NAMES = ["A", "B", "Flow", "Density", "CoordinateX", "Wall", "Table", "x" * 32]
ODD_NAMES = ["", "x" * 33, "a/b", None]
MODELS = ["GasModel_t", "ViscosityModel_t", "TurbulenceModel_t", "EMConductivityModel_t"]
PARTICLE_MODELS = ["ParticleCollisionModel_t", "ParticleForceModel_t", "ParticlePhaseChangeModel_t"]


def values(code, start=1):
    cast = int if code in (2, 5, 6) else float
    return code, [cast((start + position) % 8 + 1) for position in range(400)]


def beginning(is_recent):
    """The calls that give the functions something to work on. CGNS 3 has no particles or nested families."""
    reals, out = values(REAL_DOUBLE), "out"
    corners = [1, 1, 1, 1, 3, 2]
    recent = [
        ("cg_gopath", ["open", "/Base/Walls"]),
        ("cg_node_family_write", ["Wing", out]),
        ("cg_particle_write", ["open", 1, "Dust", 8, out]),
        ("cg_particle_coord_write", ["open", 1, 1, REAL_DOUBLE, "CoordinateX", reals, out]),
        ("cg_particle_sol_write", ["open", 1, 1, "Flow", out]),
        ("cg_particle_field_write", ["open", 1, 1, 1, REAL_DOUBLE, "Density", reals, out]),
        ("cg_gopath", ["open", DUST]),
        ("cg_particle_equationset_write", [3]),
        ("cg_gopath", ["open", f"{DUST}/ParticleEquationSet"]),
        ("cg_particle_model_write", ["ParticleCollisionModel_t", 2]),
    ]
    return [
        ("cg_base_write", ["open", "Base", 3, 3, out]),
        ("cg_zone_write", ["open", 1, "Box", [3, 3, 2, 2, 2, 1, 0, 0, 0], 2, out]),
        ("cg_zone_write", ["open", 1, "Hexes", [8, 2, 0], 3, out]),
        *[
            call
            for zone in (1, 2)
            for call in [
                ("cg_coord_write", ["open", 1, zone, REAL_DOUBLE, "CoordinateX", reals, out]),
                ("cg_sol_write", ["open", 1, zone, "Flow", 2, out]),
                ("cg_field_write", ["open", 1, zone, 1, REAL_DOUBLE, "Density", reals, out]),
            ]
        ],
        ("cg_section_write", ["open", 1, 2, "Cells", 17, 1, 2, 0, values(INTEGER)[1], out]),
        ("cg_poly_section_write", ["open", 1, 2, "Faces", 22, 3, 4, 0, values(INTEGER)[1], [0, 4, 8], out]),
        ("cg_boco_write", ["open", 1, 1, "Wall", 20, 4, 2, corners, out]),
        ("cg_parent_data_write", ["open", 1, 2, 1, values(INTEGER)[1]]),
        ("cg_boco_write", ["open", 1, 2, "Inlet", 7, 2, 4, [1, 2, 3, 4], out]),
        ("cg_hole_write", ["open", 1, 1, "Hole", 2, 4, 1, 2, corners, out]),
        ("cg_rigid_motion_write", ["open", 1, 1, "Swing", 2, out]),
        ("cg_gopath", ["open", f"{BOX}/Swing"]),
        ("cg_array_write", ["OriginLocation", REAL_DOUBLE, 2, [3, 2], reals]),
        ("cg_arbitrary_motion_write", ["open", 1, 1, "Flutter", 3, out]),
        ("cg_gopath", ["open", BOX]),
        ("cg_user_data_write", ["Marks"]),
        ("cg_user_data_write", ["Marked"]),
        ("cg_gopath", ["open", f"{BOX}/Marked"]),
        ("cg_ptset_write", [4, 2, corners]),
        ("cg_dataset_write", ["open", 1, 1, 1, "Set", 20, out]),
        ("cg_1to1_write", ["open", 1, 1, "Seam", "Box", corners, [3, 1, 1, 3, 3, 2], [1, 2, 3], out]),
        ("cg_conn_write_short", ["open", 1, 1, "Patch", 2, 2, 4, 2, corners, "Hexes", out]),
        ("cg_family_write", ["open", 1, "Walls", out]),
        ("cg_fambc_write", ["open", 1, 1, "FamBC", 20, out]),
        ("cg_geo_write", ["open", 1, 1, "Shape", "wing.iges", "IGES", out]),
        ("cg_biter_write", ["open", 1, "Steps", 1]),
        ("cg_gopath", ["open", "/Base/Steps"]),
        ("cg_array_write", ["TimeValues", REAL_DOUBLE, 1, [1], reals]),
        ("cg_gopath", ["open", "/Base"]),
        ("cg_equationset_write", [3]),
        ("cg_user_data_write", ["Notes"]),
        ("cg_gopath", ["open", "/Base/Notes"]),
        ("cg_array_write", ["Table", REAL_DOUBLE, 1, [8], reals]),
        ("cg_gopath", ["open", "/Base/FlowEquationSet"]),
        ("cg_governing_write", [3]),
        ("cg_model_write", ["GasModel_t", 2]),
        ("cg_base_write", ["open", "Flat", 2, 2, out]),
        ("cg_zone_write", ["open", 2, "Box", [3, 3, 2, 2, 0, 0], 2, out]),
        ("cg_1to1_write", ["open", 2, 1, "Seam", "Box", [1, 1, 1, 3], [3, 1, 3, 3], [1, 2], out]),
        ("cg_axisym_write", ["open", 2, [0, 0], [1, 0]]),
        *(recent if is_recent else []),
    ]


class Arguments:
    """The arguments of one call. Each is chosen in the light of those before it."""

    def __init__(self, random, function):
        self.random, self.function, self.chosen = random, function, {}
        parameters = PROTOTYPES[function]
        self.odd = random.choice(parameters)[1] if random.random() < 0.2 else None
        for c_type, name in parameters:
            choose = self.borderline if name == self.odd else self.plausible
            self.chosen[name] = choose(c_type, name)

    def one_of(self, *choices):
        return self.random.choice(choices)

    def borderline(self, c_type, name):
        if c_type == "double":
            return self.plausible(c_type, name)
        if c_type == "const char *":
            return self.one_of(*ODD_NAMES)
        if c_type == "const cgsize_t *" and name.endswith(("low", "high", "first", "last")):
            return [self.one_of(0, 4, 9)] * 3
        if "*" in c_type:
            return None
        if name.endswith("file"):
            return self.one_of(-1, 0)
        return self.one_of(-1, 0, ENUMERATIONS.get(c_type, 9))

    def plausible(self, c_type, name):
        if c_type == "double":
            parent = self.chosen.get("parent")
            children = [node for node in NODES[1:] if (node.rpartition("/")[0] or "/") == parent]
            return self.one_of(*(children if name == "id" and children else NODES[name != "parent" :]))
        if c_type == "const char *":
            return self.text(name)
        if c_type in ENUMERATIONS:
            return self.enumerated(c_type, name)
        if "*" not in c_type:
            return self.number(name)
        is_given = "const" in c_type or ("write" in self.function and re.search("void|cgsize_t", c_type))
        is_list_of_arrays = "multi" in self.function and name in ("coordinates", "fields", "numbers")
        if is_given or is_list_of_arrays or self.function == "cg_golist":
            return self.array(c_type, name)
        return "out"

    def text(self, name):
        if name == "data_type":
            return self.one_of("R8", "R8", "R4", "I4", "I8")
        if name == "label" and "model" in self.function:
            return self.one_of(*(PARTICLE_MODELS if "particle" in self.function else MODELS))
        # libcgns sees a new link only after reopening, so none may lead to a node that has a number.
        if self.function == "cg_link_write" and name == "path":
            return "/Base/FlowEquationSet/EquationDimension"
        if name == "path" and "family" not in self.function:
            return self.one_of(*NODES[1:])
        if name == "name" and "read" in self.function:
            return "CoordinateX" if "coord" in self.function else "Density"
        return {"donor": self.one_of("Box", "Hexes"), "file_name": "", "label": "Any_t"}.get(name, self.one_of(*NAMES))

    def enumerated(self, c_type, name):
        # libcgns stores a new array in the type of the memory, whatever it is asked for.
        if name == "memory_type" and self.function.endswith("_general_write") and "data_type" in self.chosen:
            return self.chosen["data_type"]
        if c_type == "DataType_t":
            return self.one_of(4, 4, 4, 3, 2, 6)
        if c_type == "ElementType_t":
            return 22 if "poly" in self.function else self.one_of(5, 7, 10)
        if c_type == "PointSetType_t":
            return self.one_of(3, 8) if "donor" in name else self.one_of(2, 4, 4)
        if c_type == "GridLocation_t" and self.random.random() < 0.7:
            return self.one_of(2, 3)
        return self.random.randrange(ENUMERATIONS[c_type])

    def number(self, name):
        if name in ("file", "other_file"):
            return "open"
        is_about_elements = re.search("section|lement|parent", self.function)
        poly = "poly" in self.function
        start = 5 if "section" in self.function else 3 if poly else 1
        fixed = {
            "zone": 2 if is_about_elements else self.one_of(1, 1, 2),
            "base": 2 if re.search("axisym|global", self.function) else self.one_of(*[1] * 9, 2),
            "section": 2 if poly else 1,
            "first": start + self.one_of(0, 0, 1),
            "last": start + 1,
            "count": 1 if "multi" in self.function else 2,
            "donor_count": 2,
            "size": 8,
            "width": 33,
            "room": 200,
            "most": 5,
            "boundary_count": 0,
            "cell_dimension": 3,
            "physical_dimension": 3,
            "dimension": self.one_of(2, 3),
            "file_type": self.one_of(1, 2),
        }
        return fixed.get(name, 1 if self.random.random() < 0.9 else 2)

    def array(self, c_type, name):
        if "void" in c_type:
            code = self.chosen.get("memory_type") or self.chosen.get("data_type") or self.chosen.get("normal_type")
            if name == "offsets":
                return code, [0, 4, 8]
            return values(CODES.get(code, code or REAL_DOUBLE), self.random.randrange(8))
        in_box = self.chosen.get("zone") == 1
        if name in ("high", "last"):
            self.count = self.one_of(1, 2, 8)
            return [self.count, 1, 1] if not in_box else [min(self.count, 3), 1, 1]
        if name in ("memory_high", "memory_last"):
            return (self.chosen.get("high") or self.chosen.get("last") or [1])[:1] + [1, 1]
        if name.endswith(("low", "first", "stride")) or name in ("coordinates", "fields", "numbers"):
            return [1, 1, 1]
        corners = [1, 1, 1, 1, 3, 2] if in_box else [1, 2, 1, 2, 1, 2]
        known = {
            "shape": [8, 2, 1],
            "memory_shape": [8, 2, 1],
            "sizes": [2, 2, 2, 1, 1, 1, 0, 0, 0],
            # In parallel, offsets count from the start of the section.
            "offsets": [4, 8] if self.function.startswith("cgp") and self.chosen.get("first") == 4 else [0, 4, 8],
            "transform": [1, 2, 3],
            "normal_index": [1, 0, 0],
            "layers": [self.one_of(0, 1), 0, 0, 0, 0, 0],
            "labels": [self.one_of("Zone_t", "Family_t", "ZoneBC_t")] * 2,
        }
        return known.get(name, corners if name.endswith(("points", "range")) else values(INTEGER)[1])


def move(random, function):
    """The arguments of a variadic function. One that starts at the position starts at the base."""
    route = random.choice(ROUTES)[: random.randint(0, MOVES)]
    if route and route[-1][1] and random.random() < 0.2:
        route[-1] = (route[-1][0], 99)
    route += [(random.choice(["end", "END", "", None]), 0)] * (MOVES - len(route))
    words = [word for label, number in route for word in (label, [number] if "f08" in function else number)]
    return ["open", *([1] if "goto" in function else []), *words, None]


def dealt(random, functions):
    """The functions in random order, again and again. Each has its turn before any comes again."""
    while True:
        yield from random.sample(functions, len(functions))


def calls(random, deck, count):
    """Calls of the next functions, each with whether an argument is borderline.

    One that works at the position gets a position first.
    """
    for _ in range(count):
        function = next(deck)
        if function.startswith(("cg_goto", "cg_gorel")):
            yield "cg_gopath", ["open", "/Base"], False
            yield function, move(random, function), False
            yield "cg_where", ["out"] * 5, False
            continue
        if "ptlist" in function:
            yield "cg_gopath", ["open", f"{HEXES}/ZoneBC/Inlet/PointList"], False
        elif "array_multi" in function:
            yield "cg_gopath", ["open", "/Base/Notes"], False
        elif not function.startswith("cgio") and ("int", "file") not in PROTOTYPES[function]:
            fitting = [path for path, pattern in POSITIONS.items() if re.search(pattern, function)]
            yield "cg_gopath", ["open", random.choice(fitting if fitting and random.random() < 0.8 else list(POSITIONS))], False
        arguments = Arguments(random, function)
        yield function, list(arguments.chosen.values()), arguments.odd is not None
