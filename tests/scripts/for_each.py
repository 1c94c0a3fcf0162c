"""Runs `SCRIPT MODE FILE` for each file, in one process: for_each.py SCRIPT MODE FILE...

A NUL follows each output.
"""

import runpy
import sys

script, mode, *files = sys.argv[1:]
for file in files:
    sys.argv = [script, mode, file]
    runpy.run_path(script, run_name="__main__")
    print(end="\0", flush=True)
