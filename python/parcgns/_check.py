"""Validates files."""

import os
from dataclasses import dataclass
from typing import Literal

from . import _native
from ._ranks import Communicator, ranks_of, together
from ._values import Path


@dataclass(frozen=True)
class Finding:
    """Something that is wrong with a file, or worth knowing."""

    severity: str
    """One of "error", "warning" and "note"."""
    rule: str
    """The name of the rule, which `cgns-check --explain` takes."""
    path: str
    """The node that it is about."""
    message: str
    count: int
    """How often it occurs at that node."""

    def __str__(self) -> str:
        line = f"{self.severity}: {self.path}: {self.message} [{self.rule}]"
        return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in line)


def check(
    path: Path,
    comm: Communicator = None,
    *,
    level: Literal["structure", "data", "topology"] = "topology",
    memory: int | None = None,
    scratch: Path | None = None,
) -> list[Finding]:
    """Applies the rules of `cgns-check`. A file that is missing or damaged is a finding, and raises nothing.

    level: "structure" reads no large array, "data" checks the values, and "topology" also how cells fit together.
    memory: the most bytes for each process to use. What does not fit goes to the folder `scratch`.
    """
    ranks = ranks_of(comm)
    with together(ranks, "check"):
        folder = None if scratch is None else os.fsdecode(scratch)
        return [Finding(*found) for found in _native.check(ranks, os.fsdecode(path), level, memory, folder)]
