"""Starts the jobs of `jobs.py`."""

import subprocess
import sys
from pathlib import Path

from support import assert_same_tree, needs_corpus, skip_without

import parcgns


def launch(ranks, job, folder):
    if not parcgns.HAS_MPI:
        skip_without("python", "this build has no MPI")
    command = ["mpirun", "-n", str(ranks), sys.executable, "-m", "mpi4py", Path(__file__).with_name("jobs.py"), job]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=240, check=False)
    assert done.returncode == 0 and done.stdout.count("passed") == ranks, done.stdout + done.stderr


def test_a_tree_that_is_saved_on_3_ranks_loads_on_5(case):
    launch(3, "save_trees", case.parent)
    assert_same_tree(parcgns.load(case.parent / "by-3.cgns"), parcgns.load(case))
    launch(5, "load_trees", case.parent)


def test_the_corpus_survives_being_distributed(tmp_path):
    needs_corpus()
    launch(2, "distribute_corpus", tmp_path)


def test_failures_reach_all_ranks(case):
    launch(3, "failures", case.parent)


def test_meshes_and_series(case):
    launch(3, "meshes_and_series", case.parent)
