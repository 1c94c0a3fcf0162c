"""Makes the same random calls through parcgns and through another libcgns, and prints where they differ."""

import argparse
import collections
import contextlib
import itertools
import os
import pickle
import random
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import interface
import known
import sequences

READ, WRITE, MODIFY = range(3)
ADF, HDF5 = 1, 2


class Worker:
    def __init__(self, library, index_bits, version="4.5"):
        command = [sys.executable, "-B", Path(__file__).with_name("worker.py"), library, str(index_bits)]
        environment = os.environ | {"PARCGNS_OPTIONS": f"sync=off,cgns_version={version}"}
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment)

    def __call__(self, *request):
        pickle.dump(request, self.process.stdin)
        self.process.stdin.flush()
        try:
            return pickle.load(self.process.stdout)
        except EOFError:
            raise Crashed(self, request) from None

    def abort(self):
        """Has the library end its process, and returns whether that ends as a failure."""
        with contextlib.suppress(Crashed):
            self("abort")
        return self.process.wait(60) != 0

    def stop(self):
        self.process.kill()
        self.process.wait()


class Crashed(Exception):
    pass


class Diverged(Exception):
    """Only parcgns has made a change, so the files are no longer alike."""


def brief(value):
    text = repr(value).replace(" ", "")
    return text if len(text) < 30 else text[:27] + "..."


def written(ours, theirs):
    """The other library's values. What was never written is zero with parcgns, and anything with that."""
    words = range(0, len(ours), 4)
    return b"".join(theirs[at : at + 4] if any(ours[at : at + 4]) else ours[at : at + 4] for at in words).rstrip(b"\0")


class Comparison:
    def __init__(self, arguments, folder):
        self.arguments = arguments
        self.paths = [f"{folder}/{name}.cgns" for name in ("ours", "theirs")]
        self.start = f"{folder}/start.cgns"
        self.differences = {}
        self.position = None
        self.agreed = collections.Counter()
        self.compared = set()
        self.ours = Worker(arguments.ours, arguments.our_bits, arguments.version)
        self.theirs = Worker(arguments.theirs, arguments.their_bits)
        self.functions = [name for name in sequences.FUNCTIONS if self.theirs("has", name)]
        self.functions = [name for name in self.functions if not re.search(arguments.without, name)]

    def note(self, where, difference):
        """Returns whether the manual lists the difference."""
        is_known = known.is_known(f"{difference}\n{where}")
        self.differences.setdefault((is_known, difference), where)
        return is_known

    def compare(self, where, mode, function, values, is_borderline=False):
        """Returns whether the call has left a trace in both libraries."""
        changes = bool(sequences.CHANGES.search(function))
        moves = bool(re.match("cg_(go(to|rel|path|list)|zconn_(set|read)|set_compress)", function))
        # A plain move needs no rehearsal, and there are many.
        is_safe = function == "cg_gopath" and values[1] in sequences.NODES
        attempt = ("call",) if is_safe else ("rehearse", self.paths[1])
        theirs, their_results = self.theirs(*attempt, function, values)
        ours, our_results = self.ours("call", function, values)
        leaves_trace = theirs != "crash" and (moves or changes and ours == theirs == 0)
        if leaves_trace and not is_safe:
            self.theirs("call", function, values)
        if function == "cg_gopath":
            self.position = values[1]
        where = f"{where}, mode {mode}, at {self.position} ({', '.join(map(brief, values))})"
        # A call with two faults may fail for either. The positive statuses of cgio are no part of its header.
        any_failure_will_do = is_borderline or (changes and mode == READ) or function.startswith("cgio")
        both_fail = any_failure_will_do and ours and theirs
        if theirs != "crash":
            self.compared.add(function)
        if ours == theirs == 0:
            self.agreed[function] += 1
            for name, result in our_results.items():
                if result != their_results[name]:
                    other = f"where the other gives {brief(their_results[name])}"
                    self.note(f"{where}: {brief(result)}", f"{function} gives another {name}, {other}")
        elif ours != theirs and theirs != "crash" and not both_fail:
            cause = re.sub(r"^\w+: (\S+cgns: )?(/\S* )?| \(rank .*", "", self.ours("message")) if ours else ""
            self.note(where, f"{function} returns {ours}, not {theirs}: {cause or their_results.get('message')}")
        if ours == 0 and theirs != 0 and changes:
            raise Diverged
        return leaves_trace

    def restart(self):
        """After a sequence that was cut short."""
        for worker in (self.ours, self.theirs):
            worker.stop()
        self.ours = Worker(self.arguments.ours, self.arguments.our_bits, self.arguments.version)
        self.theirs = Worker(self.arguments.theirs, self.arguments.their_bits)

    def visit(self, where, how, mode, file_type, calls, agreed=()):
        """Opens both files, makes the calls, and closes them. Returns whether all of that could be done."""
        for path in self.paths:
            Path(path).unlink(missing_ok=True)
            if mode != WRITE:
                shutil.copy(self.start, path)
        if self.theirs("open", how, self.paths[1], mode, file_type):
            return False
        assert self.ours("open", how, self.paths[0], mode, file_type) == 0, (where, self.ours("message"))
        for call in agreed:
            self.ours("call", *call)
            self.theirs("call", *call)
        agreed, left_out = list(agreed), None
        for position, (function, values, *is_borderline) in enumerate(calls):
            try:
                if self.compare(where, mode, function, values, *is_borderline):
                    agreed.append((function, values))
            except Diverged:
                left_out = position
                break
        self.theirs("close", how)
        if self.ours("close", how):
            self.note(where, "closing fails: " + self.ours("message"))
            return False
        if left_out is not None:
            return self.visit(where, how, mode, file_type, calls[left_out + 1 :], agreed)
        ours, theirs = (self.ours("tree", path) for path in self.paths)
        for node in sorted(ours.keys() | theirs.keys()):
            own, other = ours.get(node, {}), theirs.get(node, {})
            if "values" in own and "values" in other:
                other = other | {"values": written(own["values"], other["values"])}
            parent = node.rpartition("/")[0]
            if (parent in ours) != (parent in theirs):
                continue
            if parts := [part for part in other | own if own.get(part) != other.get(part)]:
                label = (own | other).get("label", b"link").decode()
                shown = f"{where} {node}, where the other has {brief(other.get(parts[0]))}"
                self.note(shown, f"the {label} {node.rpartition('/')[2]} has another {parts[0]}, {brief(own.get(parts[0]))}")
        return True

    def run(self, seed):
        chance = random.Random(seed)
        how = "cgp" if self.arguments.parallel and seed % 4 == 3 else "cg"
        file_type = ADF if seed % 4 == 2 else HDF5
        standard = [name for name in self.functions if name.startswith("cg_")]
        if how == "cgp":
            parallel = [name for name in self.functions if name.startswith("cgp_")]
            standard = parallel + chance.sample(standard, len(parallel))
        plain = [name for name in self.functions if name.startswith("cgio")]
        changes = [name for name in standard if sequences.CHANGES.search(name)]
        beginning = sequences.beginning(is_recent="cg_particle_write" in self.functions)
        count = self.arguments.calls

        def calls_of(mode, functions, count):
            # Four seeds in a row share their decks, so together they call every function.
            deck = sequences.dealt(random.Random(f"{seed // 4} {mode}"), functions)
            return list(sequences.calls(chance, itertools.islice(deck, seed % 4 * count, None), count))

        visits = [
            (how, WRITE, beginning),
            (how, WRITE, calls_of(WRITE, changes, count // 2)),
            (how, MODIFY, calls_of(MODIFY, standard, count)),
            (how, READ, calls_of(READ, standard, count)),
            ("cgio", MODIFY, calls_of(MODIFY, plain, count // 2)),
        ]
        for opener, mode, calls in visits:
            try:
                agreed = beginning if mode == WRITE and calls is not beginning else ()
                is_whole = self.visit(f"seed {seed}, {'ADF' if file_type == ADF else 'HDF5'}", opener, mode, file_type, calls, agreed)
            except Crashed as crash:
                assert crash.args[0] is self.theirs, f"parcgns has crashed at the seed {seed}: {crash.args[1]}"
                is_whole = False
                self.restart()
            if is_whole and self.opens(self.paths[seed % 2], file_type):
                # Each library goes on from the other's file in turn.
                shutil.copy(self.paths[seed % 2], self.start)
            else:
                assert calls is not beginning, f"the seed {seed} has no file to begin with"

    def run_episodes(self, seed, folder):
        """Episodes change the settings of a process, so they have workers of their own."""
        self.restart()
        is_parallel = self.arguments.parallel and seed % 2 == 1
        for worker in (self.ours, self.theirs):
            worker("begin_episodes", tempfile.mkdtemp(dir=folder), seed, is_parallel, self.arguments.version >= "4")
        for _ in range(self.arguments.episodes):
            ours = self.ours("episode")
            try:
                theirs = self.theirs("episode")
            except Crashed:
                self.restart()
                return
            if not all(self.compare_notes(seed, *pair) for pair in zip(ours, theirs, strict=False)):
                break
        if is_parallel:
            self.compare_notes(seed, *[("cgp_error_exit", [], worker.abort()) for worker in (self.ours, self.theirs)])
        self.restart()

    def compare_notes(self, seed, ours, theirs):
        """Returns whether the episodes can go on."""
        function, arguments, result, *message = ours
        self.compared.add(function)
        if ours[:3] != theirs[:3]:
            own, other = result, theirs[2]
            if isinstance(own, dict) and isinstance(other, dict):
                own, other = next((own.get(node), other.get(node)) for node in own | other if own.get(node) != other.get(node))
            cause = "".join([*message, *theirs[3:]])
            difference = f"{function} returns {own!r:.200}, not {other!r:.200}: {cause}"
            return self.note(f"seed {seed}, episodes {arguments}", difference) and "open" not in function
        return True

    def left_out(self):
        """The functions that the other library has, but that no call has compared."""
        unwanted = self.arguments.without + ("" if self.arguments.parallel else "|^cgp_")
        untried = interface.declared() - self.compared
        return sorted(name for name in untried if self.theirs("has", name) and not re.search(unwanted, name))

    def opens(self, path, file_type):
        """Random calls can make a file that the other library then refuses."""
        try:
            if self.theirs("open", "cg", path, READ, file_type) == 0:
                return self.theirs("close", "cg") == 0
        except Crashed:
            pass
        self.restart()
        return False


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ours")
    parser.add_argument("theirs")
    parser.add_argument("--our-bits", type=int, default=64)
    parser.add_argument("--their-bits", type=int, default=64)
    parser.add_argument("--version", default="4.5", help="that of the other library")
    parser.add_argument("--without", default="^$", help="a pattern for functions that are not to be called")
    parser.add_argument("--parallel", action="store_true", help="also make the cgp calls, on one rank")
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=4)
    parser.add_argument("--calls", type=int, default=200)
    parser.add_argument("--episodes", type=int, default=28)
    parser.add_argument("--verbose", action="store_true", help="also print the differences that the manual lists")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        comparison = Comparison(arguments, folder)
        for seed in range(arguments.first_seed, arguments.first_seed + arguments.seeds):
            comparison.run(seed)
            comparison.run_episodes(seed, folder)
        left_out = comparison.left_out()
    for (is_known, what), where in sorted(comparison.differences.items()):
        if arguments.verbose or not is_known:
            print(f"{'known: ' if is_known else ''}{what}  <-  {where}")
    if left_out:
        print("never compared:", *left_out)
    if arguments.verbose:
        print("never succeeded in both:", *sorted(set(comparison.functions) - set(comparison.agreed)))
    print(f"{len(comparison.compared)} functions were compared, and {comparison.agreed.total()} calls have succeeded in both")
    sys.exit(bool(left_out) or not all(is_known for is_known, _ in comparison.differences))


if __name__ == "__main__":
    main()
