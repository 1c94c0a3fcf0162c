"""The differences that docs/c.md lists, each as a pattern for the line that describes it."""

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
    "only applicable to structured zones",
]

KNOWN = [
    *[rf"returns 0, not \S+: .*{message}" for message in ACCEPTED],
    r"^cgio_children_\w+ returns 0, not",
    # libcgns converts nothing for cgio in ADF.
    r"^cgio_\w+_type returns 0, not",
    # A base, a zone or the like that does not exist is always CG_ERROR, as a null pointer is.
    r"^cg\w+ returns 1, not [02]: has no (CGNSBase|Zone|BC|GridConnectivity\w*|ParticleZone)_t number",
    r"^cg_part_read returns 1, not 2: has no Geometry",
    r"returns 1, not 0: the argument `\w+` (is a null pointer|cannot be [01]$)",
    # A node that cannot be at the position is always CG_INCORRECT_PATH, and an absent one CG_NODE_NOT_FOUND.
    r"returns 3, not [124]: is a \w+, which cannot hold",
    r"returns 2, not [13]: has no (child|Family_t|parent data|point set|D\w+_t|descriptor|UserDefinedData_t)",
    r"^cg_particle_governing_read returns 2, not 0",
    # These would make a file that other readers refuse.
    r"needs (real|I4 or I8)|cannot have (the elements -|-1 boundary)|a link cycle|needs the path of a target",
    r"can hold Dirichlet or Neumann data|has a point set already",
    r"cannot change its size in a parallel file",
    r"cannot convert values from (C1 to|\w+ to C1)",
    r"the root cannot have values|is the root, whose label",
    # libcgns does not give the number of an array that was there already.
    r"_write gives another (coordinate|field), where the other gives \[\]",
    r"^cg_subreg_info gives another location, where the other gives \[0\]",
    # libcgns drops the particle equations of a base, and hands out a condition's normals as an array.
    r"^cg_particle_equationset_read returns 0, not 2|^the ParticleEquationSet_t ParticleEquationSet has another label",
    r"^cg_array_\w+ returns 3, not 0: is a BC_t",
    # A rind of no layers does not replace an earlier one in a file that libcgns is creating.
    r"^the Rind_t Rind has another label, None$",
    # A failed write has left an array incomplete.
    r"^closing fails: cgp_close",
]


def is_known(difference):
    return any(re.search(pattern, difference) for pattern in KNOWN)
