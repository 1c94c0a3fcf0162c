"""Threads, signals, forks and the end of the interpreter."""

import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from support import ROOT, node, tree_of

import parcgns


def run(code, *arguments):
    command = [sys.executable, "-c", f"import os, sys, parcgns\n{code}", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, check=False)


def test_threads_share_a_file_while_one_closes_it(case):
    def read_until_closed(array):
        try:
            while array[-1, 0] == 3:
                pass
        except ValueError as error:
            return str(error)

    with ThreadPoolExecutor(4) as pool, parcgns.modify(case) as file:
        flow = file["Base/Cube/Flow0"]
        list(pool.map(lambda number: flow.write(f"F{number}", np.full(27, number)), range(20)))
        readers = [pool.submit(read_until_closed, file.zone("Base/Cube").coordinates()) for _ in range(3)]
    assert all("closed" in reader.result() for reader in readers)
    with parcgns.open(case) as file:
        assert [file[f"Base/Cube/Flow0/F{number}"][0] for number in range(20)] == list(range(20))


def test_a_signal_stops_a_long_call_and_other_threads_run_meanwhile(tmp_path):
    path = tmp_path / "a.cgns"
    path.write_bytes(b"old")

    def interrupt_once_it_writes():
        while not any(other.stat().st_blocks > 2000 for other in tmp_path.iterdir()):
            if is_over:
                return
        os.kill(os.getpid(), signal.SIGINT)

    is_over = False
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    with ThreadPoolExecutor(1) as pool, pytest.raises(KeyboardInterrupt):
        pool.submit(interrupt_once_it_writes)
        try:
            parcgns.save(path, tree_of(node("A", np.broadcast_to(1.0, (2**14, 2**14)))))
        finally:
            is_over = True
    signal.signal(signal.SIGINT, previous)
    assert os.listdir(tmp_path) == ["a.cgns"] and path.read_bytes() == b"old"


def test_a_forked_child_reads_and_leaves_its_parents_writer_alone(tmp_path):
    parcgns.save(tmp_path / "a.cgns", tree_of(node("A", np.arange(3_000_000.0), label="DataArray_t")))
    code = """
file, out = parcgns.open(sys.argv[1]), parcgns.create(sys.argv[2])
file["A"][:]
if os.fork() == 0:
    print(file["A"][:][-1], parcgns.load(sys.argv[1])[2][0][1][-1])
    file.close()
    sys.exit()
os.wait()
out.close()
"""
    done = run(code, tmp_path / "a.cgns", tmp_path / "b.cgns")
    assert (done.stdout, done.returncode) == ("2999999.0 2999999.0\n", 0), done.stderr
    assert parcgns.open(tmp_path / "b.cgns").version == pytest.approx(3.4)


def test_a_writer_that_is_never_closed_is_discarded_with_a_warning(tmp_path):
    done = run("base = parcgns.create(sys.argv[1]).base('Base', 3, 3)", tmp_path / "a.cgns")
    assert done.returncode == 0 and "never committed" in done.stderr
    assert os.listdir(tmp_path) == []


def test_the_commands_give_their_output_and_status(case):
    done = run("from parcgns._commands import parcgns; sys.exit(parcgns())", "info", case)
    assert done.returncode == 0 and "Cube" in done.stdout
    done = run("from parcgns._commands import cgns_check; sys.exit(cgns_check())", __file__)
    assert done.returncode != 0 and "file-unreadable" in done.stdout


def test_the_example_plots_a_field(tmp_path):
    command = [sys.executable, ROOT / "examples/python/plot_field.py"]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    assert (tmp_path / "cylinder.png").read_bytes().startswith(b"\x89PNG")
    with parcgns.open(tmp_path / "cylinder.cgns") as file:
        assert file["Base/Ring/Flow/CoefPressure"][0].min() == pytest.approx(-3)


def test_the_manuals_serial_examples_run(tmp_path):
    blocks = (ROOT / "docs/python.md").read_text().split("## In parallel")[0].split("```python\n")[1:]
    done = run(f"os.chdir({str(tmp_path)!r})\n" + "\n".join(block.split("```")[0] for block in blocks))
    assert done.returncode == 0 and len(blocks) >= 4, done.stderr
