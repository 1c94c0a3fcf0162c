"""One library in a process of its own. It makes the calls that it is sent, and answers with their results."""

import array
import ctypes as c
import os
import pickle
import signal
import sys
from pathlib import Path

from episodes import Episodes
from interface import PROTOTYPES

# Every buffer has room for more than any call in a sequence can need.
ROOM = 4096
UNTOUCHED = 0x55
CELLS = {"cgsize_t": None, "cglong_t": c.c_int64, "float": c.c_float, "double": c.c_double, "char": c.c_char}
OF_CODE = {2: c.c_int32, 3: c.c_float, 4: c.c_double, 5: c.c_char, 6: c.c_int64, 7: c.c_float, 8: c.c_double}


class Library:
    def __init__(self, path, index_bits):
        self.library = c.CDLL(path, c.RTLD_GLOBAL)
        self.library.cg_get_error.restype = c.c_char_p
        self.size = c.c_int64 if index_bits == 64 else c.c_int32
        self.file = self.cgio = 0

    def has(self, function):
        return hasattr(self.library, function)

    def cell(self, c_type):
        plain = c_type.replace("const ", "").strip(" *")
        return self.size if plain == "cgsize_t" else CELLS.get(plain, c.c_int)

    def start_mpi(self):
        started = c.c_int()
        self.library.MPI_Initialized(c.byref(started))
        if not started:
            self.library.MPI_Init(None, None)

    def begin_episodes(self, folder, *arguments):
        os.chdir(folder)
        self.episodes = Episodes(self, *arguments)

    def episode(self):
        return self.episodes.next()

    def abort(self):
        self.library.cgp_error_exit()

    def open(self, how, path, mode, file_type):
        number = c.c_int()
        if how == "cgio":
            status = self.library.cgio_open_file(path.encode(), mode, file_type, c.byref(number))
            self.cgio = number.value
            return status
        if how == "cgp":
            self.start_mpi()
        self.library.cg_set_file_type(file_type)
        status = getattr(self.library, f"{how}_open")(path.encode(), mode, c.byref(number))
        self.file = number.value
        self.library.cg_get_cgio(self.file, c.byref(number))
        self.cgio = number.value
        return status

    def close(self, how):
        if how == "cgio":
            return self.library.cgio_close_file(self.cgio)
        return getattr(self.library, f"{how}_close")(self.file)

    def message(self, function="cg"):
        if not function.startswith("cgio"):
            return self.library.cg_get_error().decode(errors="replace")
        text = c.create_string_buffer(81)
        self.library.cgio_error_message(text)
        return text.value.decode(errors="replace")

    def id_of(self, path):
        found = c.c_double()
        self.library.cgio_get_root_id(self.cgio, c.byref(found))
        if path != "/" and self.library.cgio_get_node_id(self.cgio, found, path.encode(), c.byref(found)):
            raise LookupError(path)
        return found

    def name_of(self, node):
        name = c.create_string_buffer(33)
        self.library.cgio_get_name(self.cgio, c.c_double(node), name)
        return name.value

    def argument(self, function, c_type, name, value):
        """The argument for C, and a function that gives what the call has stored in it."""
        if value is None:
            return None, None
        if value == "open":
            return self.cgio if function.startswith("cgio") else self.file, None
        if c_type == "double":
            return self.id_of(value) if isinstance(value, str) else value, None
        if isinstance(value, str) and value != "out":
            return value.encode(), None
        if "*" not in c_type:
            return self.cell(c_type)(value), None
        if isinstance(value, tuple):
            code, values = value
            values = bytes(int(one) for one in values) if code == 5 else values
            buffer = (OF_CODE.get(code, c.c_double) * ROOM)(*values)
            return ((c.c_void_p * 8)(*[c.addressof(buffer)] * 8) if "**" in c_type else buffer), lambda: buffer and None
        if isinstance(value, list) and "**" in c_type:
            return (c.c_char_p * 32)(*[word.encode() for word in value]), None
        if isinstance(value, list):
            return (self.cell(c_type) * ROOM)(*value), None
        return self.output(function, c_type, name)

    def output(self, function, c_type, name):
        def untouched(cell):
            return (cell * ROOM).from_buffer_copy(bytes([UNTOUCHED]) * ROOM * c.sizeof(cell))

        def stored(buffer):
            used = len(bytes(buffer).rstrip(bytes([UNTOUCHED])))
            if buffer._type_ is c.c_char:
                return bytes(buffer)[:used].split(b"\0")[0]
            if buffer._type_ is c.c_ubyte:
                return bytes(buffer)[:used]
            size = c.sizeof(buffer._type_)
            is_stored = [set(bytes(buffer)[at : at + size]) != {UNTOUCHED} for at in range(0, used, size)]
            return [value if known else None for value, known in zip(buffer, is_stored, strict=False)]

        cell = c.c_ubyte if "void" in c_type else self.cell(c_type)
        if c_type == "char **" and not name.endswith("s") or name == "norms":
            text = c.c_char_p()
            return c.byref(text), lambda: text.value
        if "**" in c_type:
            buffers = [untouched(cell) for _ in range(24)]
            return (c.c_void_p * 24)(*map(c.addressof, buffers)), lambda: list(map(stored, buffers))
        buffer = untouched(cell)
        if cell is c.c_double:
            return buffer, lambda: [self.name_of(node) for node in stored(buffer)]
        if name == "names":
            return buffer, lambda: [bytes(buffer)[at:][:33].split(b"\0")[0].strip(b"U") for at in range(0, 330, 33)]
        if name in ("file", "cgio"):
            return buffer, lambda: buffer[0] in (self.file, self.cgio)
        return buffer, lambda: stored(buffer)

    def call(self, function, values):
        """The status, and what a call that has succeeded has stored."""
        parameters = PROTOTYPES[function]
        try:
            made = [self.argument(function, *parameter, value) for parameter, value in zip(parameters, values, strict=True)]
        except LookupError:
            return "no such node", {}
        status = getattr(self.library, function)(*[argument for argument, _ in made])
        if status:
            return status, {"message": self.message(function)}
        return 0, {name: result() for (_, name), (_, result) in zip(parameters, made, strict=True) if result}

    def in_a_copy(self, act):
        """What `act` returns in a copy of this process, or the status with which the copy ends instead."""
        reading, writing = os.pipe()
        child = os.fork()
        if child == 0:
            signal.alarm(5)
            os.write(writing, pickle.dumps(act()))
            os._exit(0)
        os.close(writing)
        with open(reading, "rb") as pipe:
            answer = pipe.read()
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return pickle.loads(answer) if answer else status

    def rehearse(self, path, function, values):
        """Like `call`, but in a copy of this process. Neither a crash nor a half-made node stays."""
        before = Path(path).read_bytes()
        answer = self.in_a_copy(lambda: self.call(function, values))
        if Path(path).read_bytes() != before:
            Path(path).write_bytes(before)
        return answer if isinstance(answer, tuple) else ("crash", {})

    def tree(self, path):
        """For each node of a file: its label, its type, its shape and its values, or where it links to."""
        assert self.open("cgio", path, 0, 0) == 0, self.message()
        nodes = {}

        def visit(parent, parent_path):
            count, ids = c.c_int(), (c.c_double * ROOM)()
            self.library.cgio_children_ids(self.cgio, parent, 1, ROOM, c.byref(count), ids)
            for child in ids[: count.value]:
                node, node_path = c.c_double(child), f"{parent_path}/{self.name_of(child).decode()}"
                status, link = self.call("cgio_get_link", ["open", node, "out", "out"])
                nodes[node_path] = self.describe(node) if status else link
                if status:
                    visit(node, node_path)

        visit(self.id_of("/"), "")
        self.close("cgio")
        return nodes

    def describe(self, node):
        facts = {}
        for function, outputs in [("label", 1), ("data_type", 1), ("dimensions", 2)]:
            facts |= self.call(f"cgio_get_{function}", ["open", node] + ["out"] * outputs)[1]
        values = c.create_string_buffer(16 * ROOM)
        # CGNS 3 needs its older function for ADF.
        if self.has("cgio_read_all_data"):
            self.library.cgio_read_all_data(self.cgio, node, values)
        else:
            self.library.cgio_read_all_data_type(self.cgio, node, facts["data_type"], values)
        # Indices have the width of each library's build.
        if facts["data_type"] == b"I4":
            facts["data_type"] = b"I8"
            values = array.array("q", array.array("i", values.raw[: 4 * ROOM]))
        return facts | {"values": bytes(values).rstrip(b"\0")}


def main():
    # The libraries print, so the answers get a channel of their own.
    answers = os.fdopen(os.dup(1), "wb")
    sys.stderr = os.fdopen(os.dup(2), "w")
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    library = Library(sys.argv[1], int(sys.argv[2]))
    while request := sys.stdin.buffer.peek(1) and pickle.load(sys.stdin.buffer):
        pickle.dump(getattr(library, request[0])(*request[1:]), answers)
        answers.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
