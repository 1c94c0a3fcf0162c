"""The differences that docs/c.md lists, each as a pattern for the line that describes it.

A second line says where the difference was met, and ends in the result of parcgns.
"""

import re

# What parcgns accepts, by the other library's message.
ACCEPTED = [
    "not supported (under|in ADF)",
    "Invalid (data ?type|input|range of data requested)",
    "GridLocation ((\\w+ )?not|must)",
    "Mismatch in data types",
    "already defined",
    "Duplicate child name",
    "resolve IndexDimension",
    "not open for writing",
    "Bad dimension value",
    "only (applicable to|valid for) [sS]tructured",
    "Base part of the name exceed",
    "H5[GL]move|H5Dwrite:write to node data failed|Node has no data associated",
    "Zone \\w+ not found",
    # After cgp_open, libcgns cannot open ADF.
    "is not a HDF5 file",
    "invalid RegionCellDimension",
    "Family tree path must be absolute",
    "missing connectivity offset",
    # An empty range.
    "Invalid (element )?range for section|Error in requested element data range",
]

KNOWN = [
    *[rf"returns 0, not \S+: .*{message}" for message in ACCEPTED],
    r"^cgio_children_\w+ returns 0, not",
    # libcgns converts nothing for cgio in ADF.
    r"^cgio_\w+_type returns 0, not",
    r"^cgio_read_\w+_type gives another values.*\nseed \d+, ADF",
    r"^cgio_\w+_type returns 31, not 0: there is no data type.*\nseed \d+, ADF",
    # CGNS 3 has no family paths.
    r"^cg_famname_write returns 0, not 1: Name exceeds",
    r"^cg_free returns 0, not 1",
    # A base, a zone or the like that does not exist is always CG_ERROR, as a null pointer is.
    r"^cg\w+ returns 1, not [02]: has no (CGNSBase|Zone|BC|GridConnectivity\w*|ParticleZone)_t number",
    r"^cg_(node_)?part_read returns 1, not [02]: has no Geometry",
    r"returns 1, not 0: the argument `\w+` (is a null pointer|cannot be -?\d+$)",
    r"^cg_golist returns 1, not 0: file number (0|-1) is not open",
    r"^cgio_children_\w+ returns 36, not 0: there are no",
    # A node that cannot be at the position is always CG_INCORRECT_PATH, and an absent one CG_NODE_NOT_FOUND.
    r"returns 3, not [124]: is a \w+, which cannot hold",
    r"returns 2, not [13]: has no (child|Family_t|parent data|point set|D\w+_t|descriptor|UserDefinedData_t)",
    r"^cg_particle_governing_read returns 2, not 0",
    r"^cgio_children_\w+ gives another .*\n.*HDF5.*', 9, ",
    r"^cgio_set_name returns 29, not 0: that node is not a child",
    # These would make a file that other readers refuse.
    r"needs (real|I4 or I8)|cannot have (the elements -|-1 boundary)|a link cycle|needs the path of a target",
    r"an array of 0 axes|cannot have 0 points|a section of the elements (0|-1)|cannot be moved under itself",
    r"is structured, so it has no sections|offsets that are negative or run backwards",
    r"can hold Dirichlet or Neumann data|has a point set already",
    r"cannot change its size in a parallel file",
    r"cannot convert values from (C1 to|\w+ to C1)|which does not fit [IR][48]",
    r"the root cannot have values|is the root, whose label",
    # libcgns does not give the number of an array that was there already.
    r"_write gives another (coordinate|field), where the other gives \[\]",
    r"^cg_subreg_info gives another location, where the other gives \[0\]",
    # libcgns drops the particle equations of a base, and hands out a condition's normals as an array.
    r"^cg_particle_equationset_read returns 0, not 2|^the ParticleEquationSet_t ParticleEquationSet has another label",
    r"^cgp?_array_\w+ returns [13], not 0: .*\n.* at /Base/Box/ZoneBC/Wall ",
    r"^cgp?_array_\w+ returns 3, not 0: is a BC_t",
    # At a section, libcgns reports success without touching any array.
    r"^cgp?_array_\w+ (returns [12], not 0|gives another \w+, where the other gives (b''|\[\])).*\n.* at /Base/Hexes/Cells ",
    # It misses an interface that only the later of two zones describes, or that lies beside another.
    r"^cg_(n1to1_global|1to1_read_global) gives another",
    # It gives a type for the donor points of a new connection that has none.
    r"^cg_conn_info gives another donor_type.*\n.*mode 2.*: \[0\]$",
    # It keeps the further units of a node whose units were overwritten with five.
    r"^cg_unitsfull_read gives another (current|amount|intensity).*\n.*: \[0\]$",
    # It sizes the parents by the range of one call.
    r"^cgp_parent\w+ returns 0, not 1: H5Dwrite",
    # A rind of no layers does not replace an earlier one in a file that libcgns is creating.
    r"^the Rind_t Rind has another label, None$",
    # Asked for a coordinate, libcgns adds a grid to a zone that has none. Here, a write adds it even if it fails.
    r"^cg\w+coord\w+ returns 1, not 2: has no \w+Coordinates_t\n.*mode [12]",
    r"^the \w+Coordinates_t \w+Coordinates has another label, b.*\n.* where the other has None",
    # Random calls have left an array in a shape that libcgns refuses once the file is opened again.
    r"returns 1, not 0: (has the shape .* but its zone, location and rind call for|has \d indices for each point)",
    # A failed write has left an array incomplete.
    r"^closing fails: cgp_close",
]


def is_known(difference):
    return any(re.search(pattern, difference, re.M) for pattern in KNOWN)
