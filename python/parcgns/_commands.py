"""The commands that the wheel installs."""

import signal
import sys

from . import _native


def _run(name: str) -> int:
    # Python's handler would run only once the command has ended.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.run_command([name, *sys.argv[1:]])


def cgns_check() -> int:
    return _run("cgns-check")


def parcgns() -> int:
    return _run("parcgns")
