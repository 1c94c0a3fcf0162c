"""Calls that work on whole files or on the process: opening, copying, settings, names and errors.

An episode is a few such calls. It runs inside a worker, in that worker's own folder, and notes what each call gave.
"""

import ctypes as c
import os
import random
from pathlib import Path

from interface import ENUMERATIONS

READ, WRITE, MODIFY = range(3)
FILES = ["a.cgns", "b.cgns", "one/c.cgns"]
FOLDERS = [b"one", b"two", b"nowhere"]
HANDLER = c.CFUNCTYPE(None, c.c_int, c.c_char_p)
ERROR, SET_PATH, ADD_PATH, COMPRESS, DISKLESS, RESET = 1, 3, 4, 201, 203, 1000
# For each other key of cg_configure, some values. The last two keys do not exist.
SETTINGS = {2: [0, 1], 5: [0, 1, 2, 7], 6: [0, 1, 2], 0: [0], 150: [0]}
# Those that CGNS 3 lacks.
LATER_SETTINGS = {204: [1 << 20], 207: [4096], 208: [1 << 20], 209: [65536], RESET: [1]}


class Episodes:
    def __init__(self, worker, seed, is_parallel, is_recent):
        self.worker, self.random, self.notes = worker, random.Random(seed), []
        self.is_recent = is_recent
        self.openers = ["cg", "cgp"] if is_parallel else ["cg"]
        self.heard = []
        self.handler = HANDLER(lambda is_error, message: self.heard.append((is_error, bool(message))))
        self.deck = []
        if is_parallel:
            worker.start_mpi()
        for folder in FOLDERS[:2]:
            os.mkdir(folder)

    def next(self):
        """Every episode has its turn before any comes again."""
        if not self.deck:
            self.deck = [name for name in dir(self) if name.startswith("episode_")]
            self.random.shuffle(self.deck)
            self.deck += ["episode_create"] * 3
        self.notes = []
        getattr(self, self.deck.pop())()
        return self.notes

    def one_of(self, *choices):
        return self.random.choice(choices)

    def note(self, function, arguments, result):
        plain = [value for value in arguments if value is None or isinstance(value, int | bytes | str)]
        self.notes.append((function, plain, result))

    def call(self, function, *arguments):
        """Returns whether the call has succeeded. File numbers differ, so they are passed as `c_int`."""
        status = getattr(self.worker.library, function)(*arguments)
        # The positive statuses of cgio are no part of its header.
        self.note(function, arguments, bool(status) if function.startswith("cgio") else status)
        self.notes[-1] += (self.worker.message(function) if status else "",)
        return status == 0

    def number(self, function, *arguments):
        found = c.c_int(-1)
        if self.call(function, *arguments, c.byref(found)):
            self.note(function, arguments, found.value)

    def text(self, function, *arguments):
        called = getattr(self.worker.library, function)
        called.restype = c.c_char_p
        self.note(function, arguments, called(*arguments))

    def open(self, how, name, mode, *file_type):
        file = c.c_int()
        function = "cgio_open_file" if how == "cgio" else f"{how}_open"
        return file if self.call(function, name.encode(), mode, *file_type, c.byref(file)) else None

    def look_at(self, function, name):
        """Notes what a function has left on the disk."""
        if Path(name).exists():
            self.number("cg_is_cgns", name.encode())
            self.number("cgio_check_file", name.encode())
            self.note(function, [name], self.worker.tree(name))
        else:
            self.note(function, [name], None)

    def add_base(self, file):
        base, zone = c.c_int(), c.c_int()
        self.call("cg_base_write", file, b"Base%d" % self.random.randrange(10**9), 3, 3, c.byref(base))
        self.call("cg_zone_write", file, base, b"Zone", (self.worker.size * 3)(8, 1, 0), 3, c.byref(zone))
        self.call("cg_coord_write", file, base, zone, 4, b"CoordinateX", (c.c_double * 8)(*range(8)), c.byref(zone))

    def create(self, name, how="cg"):
        if file := self.open(how, name, WRITE):
            self.add_base(file)
            self.call(f"{how}_close", file)

    def episode_create(self):
        name = self.one_of(*FILES)
        self.call("cg_set_file_type", self.one_of(0, 1, 2, 2, 9))
        self.create(name, self.one_of(*self.openers))
        self.look_at("cg_close", name)

    def episode_reopen(self):
        name, mode = self.one_of(*FILES, *FILES, "missing.cgns", "one", ""), self.one_of(READ, MODIFY, MODIFY, 7)
        if file := self.open("cg", name, mode):
            self.number("cg_get_file_type", file)
            self.number("cg_nbases", file)
            if mode == MODIFY:
                self.add_base(file)
            self.call("cg_close", file)
            self.call("cg_close", file)
            self.look_at("cg_close", name)

    def episode_parallel(self):
        if "cgp" not in self.openers:
            return
        library, info = self.worker.library, c.c_void_p()
        # MPI_COMM_WORLD is an address in Open MPI, and this number in MPICH.
        is_open_mpi = hasattr(library, "ompi_mpi_comm_world")
        world = c.byref(c.c_char.in_dll(library, "ompi_mpi_comm_world")) if is_open_mpi else 0x44000000
        library.MPI_Info_create(c.byref(info))
        self.call("cgp_mpi_comm", world)
        self.call("cgp_mpi_info", info)
        self.call("cgp_pio_mode", self.one_of(0, 1, 1, 2))
        self.create("parallel.cgns", "cgp")
        if file := self.open("cgp", self.one_of("parallel.cgns", "parallel.cgns", "missing.cgns"), READ):
            self.number("cg_nbases", file)
            self.call("cgp_close", file)

    def episode_save_as(self):
        name, file_type = self.one_of("copy.cgns", "two/copy.cgns", "nowhere/copy.cgns"), self.one_of(0, 1, 2, 9)
        self.create("source.cgns")
        if file := self.open("cg", "source.cgns", self.one_of(READ, MODIFY)):
            self.call("cg_save_as", file, name.encode(), file_type, self.one_of(0, 1))
            self.call("cg_close", file)
            self.look_at("cg_save_as", name)

    def episode_copy(self):
        self.create("source.cgns")
        file = self.open("cgio", "source.cgns", self.one_of(READ, MODIFY, ord("r")), 0)
        if copy := self.open("cgio", "copy.cgns", self.one_of(WRITE, ord("w")), self.one_of(1, 2)):
            self.call("cgio_copy_file", *self.one_of((file, copy), (file, copy), (file, 0)), self.one_of(0, 1))
            self.call("cgio_close_file", copy)
            self.look_at("cgio_copy_file", "copy.cgns")
        texts = [c.create_string_buffer(100) for _ in range(4)]
        self.call("cgio_library_version", file, texts[0])
        self.call("cgio_file_version", file, *texts[1:])
        self.note("cgio_file_version", [], texts[1].value.split()[0])
        name = self.one_of("source.cgns", "packed.cgns")
        self.call("cgio_compress_file", file, name.encode())
        self.call("cgio_close_file", file)
        self.look_at("cgio_compress_file", name)

    def episode_search_path(self):
        self.create(f"{self.one_of('one', 'two')}/far.cgns")
        for function in self.random.sample(["cg_set_path", "cg_add_path", "cgio_path_add", "cgio_path_delete"] * 2, 8):
            self.call(function, self.one_of(*FOLDERS, *FOLDERS, b"", None))
            self.find(b"far.cgns")
        self.call("cg_configure", SET_PATH, self.one_of(b"", b"nowhere:two"))
        self.find(b"far.cgns")
        self.call("cg_configure", SET_PATH, None)
        self.call("cg_configure", ADD_PATH, self.one_of(*FOLDERS))
        self.find(b"far.cgns")
        self.worker.library.cgio_cleanup()
        self.note("cgio_cleanup", [], None)
        self.find(b"far.cgns")

    def find(self, name):
        found = c.create_string_buffer(200)
        if self.call("cgio_find_file", None, name, 0, len(found), found):
            self.note("cgio_find_file", [name], found.value)

    def episode_configure(self):
        settings = SETTINGS | (LATER_SETTINGS if self.is_recent else {})
        for function in ("cg_configure", "cgio_configure"):
            key = self.one_of(*settings)
            self.call(function, key, c.c_void_p(self.one_of(*settings[key])))
        self.number("cg_get_compress")
        if not self.is_recent:
            return
        # Once it has been asked to compress, CGNS 4.5 may be unable to create any file.
        status = self.worker.in_a_copy(lambda: [self.worker.library.cg_configure(COMPRESS, c.c_void_p(1))])
        self.note("cg_configure", [COMPRESS], status)

    def episode_diskless(self):
        if not self.is_recent:
            return
        self.call("cg_set_file_type", 2)
        self.call("cg_configure", DISKLESS, c.c_void_p(1))
        self.create("diskless.cgns")
        self.call("cgio_configure", DISKLESS, None)
        self.look_at("cg_configure", "diskless.cgns")

    def episode_free(self):
        file, text = self.open("cg", "notes.cgns", WRITE), c.c_char_p()
        self.add_base(file)
        self.call("cg_goto", file, 1, None)
        self.call("cg_descriptor_write", b"Note", b"Text")
        self.call("cg_close", file)
        file = self.open("cg", "notes.cgns", READ)
        self.call("cg_goto", file, 1, None)
        self.call("cg_descriptor_read", 1, c.create_string_buffer(33), c.byref(text))
        self.call("cg_free", text)
        self.call("cg_free", None)
        self.call("cg_close", file)

    def episode_errors(self):
        library, code = self.worker.library, c.c_int()
        self.heard.clear()
        self.call(*self.one_of(("cg_error_handler",), ("cg_configure", ERROR)), self.handler)
        self.call("cg_close", 999)
        self.call("cg_error_handler", None)
        self.call("cg_close", 999)
        self.note("cg_error_handler", [], self.heard[:])
        self.note("cg_get_error", [], "999" in self.worker.message())
        self.call(*self.one_of(("cgio_close_file", 999), ("cgio_is_supported", 2), ("cgio_is_supported", 9)))
        library.cgio_error_code(c.byref(code), c.byref(c.c_int()))
        self.note("cgio_error_code", [], code.value)
        self.note("cgio_error_message", [], library.cgio_error_message(c.create_string_buffer(81)))

    def episode_exits(self):
        library = self.worker.library
        calls = {
            "cg_error_print": library.cg_error_print,
            "cg_error_exit": library.cg_error_exit,
            "cgio_error_exit": lambda: library.cgio_error_exit(b"remark"),
            "cgio_error_abort": lambda: (library.cgio_error_abort(3), library.cgio_path_add(None)),
        }
        for function, call in calls.items():
            self.note(function, [], self.worker.in_a_copy(lambda call=call: (call(), "returns")[1]))

    def episode_names(self):
        for kind, count in ENUMERATIONS.items():
            function = f"cg_{kind.removesuffix('_t')}Name"
            # CGNS 3 has fewer values, and no particles.
            if self.is_recent or "Particle" not in kind:
                for value in range(-1, count + 1 if self.is_recent else 3):
                    self.text(function, value)
        self.text("cg_get_name", 2, (c.c_char_p * 2)(b"A", b"B"), self.one_of(-1, 0, 1, 2))
        for code in (b"B1", b"C1", b"I4", b"I8", b"U4", b"U8", b"R4", b"R8", b"X4", b"X8", b"MT", b"ZZ"):
            count, axes = c.c_int64(), self.one_of(0, 1, 2)
            size = self.worker.library.cgio_compute_data_size(code, axes, (self.worker.size * 2)(3, 2), c.byref(count))
            self.note("cgio_compute_data_size", [code, axes], (size, count.value))
