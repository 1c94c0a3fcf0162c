#!/usr/bin/env python3
"""Writes the Fortran interface from the C headers: generate.py HEADERS FOLDER

FOLDER gets the modules, which only declare, the include files, and `routines.f90`. The routines are
external, so that a program without an interface reaches them too. They leave strings to the C files
in this folder, and so need nothing of a Fortran runtime library.
"""

from __future__ import annotations

import re
import sys
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

import constants
from signatures import BY_ADDRESS, VARIANTS, Argument, Routine, routines

TYPES = {
    "int": "integer(c_int)", "cgsize_t": "integer(cgsize_t)", "cglong_t": "integer(c_long_long)",
    "int64_t": "integer(c_int64_t)", "float": "real(c_float)", "double": "real(c_double)", "function": "type(c_funptr)",
}
# CG_MAX_GOTO_DEPTH.
MOVES = range(1, 21)
TYPES_OF_VALUES = {
    "Integer": "integer(c_int)", "LongInteger": "integer(c_long_long)", "RealSingle": "real(c_float)",
    "RealDouble": "real(c_double)", "ComplexSingle": "complex(c_float)", "ComplexDouble": "complex(c_double)",
}
# Programs rely on getting these through the module.
PASSED_ON = "c_int, c_float, c_double, c_long_long, c_char, c_ptr, c_null_char, c_null_ptr, c_loc, c_associated, c_f_pointer"


@dataclass
class Wrapper:
    """The parts of one Fortran routine."""

    name: str
    dummies: list[str] = field(default_factory=list)
    declarations: list[str] = field(default_factory=list)
    local: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)
    # What the C function gets, and how its interface declares that.
    actuals: list[str] = field(default_factory=list)
    c_types: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)

    def takes(self, name: str, declared: str, shape: str = "") -> None:
        self.dummies.append(name)
        self.declarations.append(f"{declared} :: {name}{shape}")

    def passes(self, actual: str, c_type: str) -> None:
        self.actuals.append(actual)
        self.c_types.append(c_type)


def add_text(wrapper: Wrapper, routine: Routine, argument: Argument) -> None:
    name, own = argument.name, f"{argument.name}_in_c"
    length = f"len({name}, c_size_t)"
    # A single string may stand for an array of them, and so this takes both.
    wrapper.takes(name, "character(len=*)" + ", intent(in)" * argument.is_const, "(*)")
    if any(other.name == f"{name}_length" and other.type == "size_t" for other in routine.arguments):
        wrapper.passes(name, "character(kind=c_char), dimension(*)")
        return
    wrapper.local.append(f"type(c_ptr) :: {own}")
    is_allocated_by_c = argument.stars == 2 and not argument.is_const
    wrapper.passes(own, "type(c_ptr)" if is_allocated_by_c else "type(c_ptr), value")
    if argument.is_const:
        text = f"c_text({name}, {length})" if argument.stars == 1 else f"c_texts({name}, {length}, count)"
        wrapper.before.append(f"{own} = {text}")
        wrapper.after.append(f"call release({own})")
    else:
        wrapper.before.append(f"{own} = {'c_null_ptr' if is_allocated_by_c else 'room_for_text()'}")
        names = f"'{wrapper.name}' // c_null_char, '{name}' // c_null_char"
        wrapper.after.append(f"call give_text({names}, {own}, {name}, {length}, ier)")


def add_values(wrapper: Wrapper, routine: Routine, argument: Argument) -> None:
    name = argument.name
    if argument.stars == 2:
        wrapper.takes(name, "type(c_ptr), intent(in)", "(*)")
        wrapper.passes(name, "type(c_ptr), dimension(*)")
    elif BY_ADDRESS.fullmatch(routine.name):
        wrapper.takes(name, "type(c_ptr), intent(in)")
        wrapper.passes(name, "type(c_ptr), value")
    else:
        wrapper.takes(name, "type(*)", "(*)")
        wrapper.passes(name, "type(*), dimension(*)")


def add_number(wrapper: Wrapper, routine: Routine, argument: Argument) -> None:
    name = argument.name
    if argument.type not in TYPES or argument.stars > 1:
        sys.exit(f"Fortran has no form for `{name}` of {routine.name}; define internal_{routine.name} in fortran/")
    declared = TYPES[argument.type]
    if routine.is_unchecked:
        wrapper.takes(name, "type(*)", f"(*) ! {declared}" + ", dimension(*)" * argument.is_array)
        if argument.stars:
            wrapper.passes(name, "type(*), dimension(*)")
        else:
            wrapper.passes(f"{argument.type}_at({name})", f"{declared}, value")
        return
    is_input = argument.is_const or not argument.stars
    # gfortran puts a `c_funloc` that is passed by its address in read-only memory, which the linker dislikes.
    attributes = ", value" if argument.type == "function" else ", intent(in)" * is_input
    wrapper.takes(name, declared + attributes, "(*)" * argument.is_array)
    is_shifted = routine.counts_from_zero(argument)
    if not argument.stars:
        wrapper.passes(name + " - 1" * is_shifted, f"{declared}, value")
    elif argument.is_array and not is_input and "room" in wrapper.dummies:
        wrapper.passes(f"unless_no_room({name}, room)", "type(c_ptr), value")
    else:
        wrapper.passes(name, declared + ", dimension(*)" * argument.is_array)
        wrapper.after += [f"if (ier == 0) {name} = {name} + 1"] * is_shifted


def wrap(routine: Routine) -> Wrapper:
    wrapper = Wrapper(f"{routine.name}_f")
    for argument in routine.arguments:
        if argument.type == "size_t" and argument.name.endswith("_length"):
            wrapper.passes(f"len({argument.name.rpartition('_')[0]}, c_size_t)", "integer(c_size_t), value")
        else:
            {"char": add_text, "void": add_values}.get(argument.type, add_number)(wrapper, routine, argument)

    call = f"in_c({', '.join(wrapper.actuals)})"
    if routine.result == "void":
        result, call = "", f"call {call}"
    elif routine.result != "int":
        wrapper.takes("text", "character(len=*)", "(*)")
        result, call = "type(c_ptr)", f"call give_message({call}, text, len(text, c_size_t))"
    elif routine.name.startswith("parcgns_error_"):
        wrapper.takes("number", "integer(c_int), intent(out)")
        result, call = "integer(c_int)", f"number = {call}"
    elif routine.is_unchecked:
        wrapper.takes("ier", "type(*)", "(*) ! integer(c_int)")
        result, call = "integer(c_int)", f"call set_int(ier, {call})"
    else:
        wrapper.takes("ier", "integer(c_int), intent(out)")
        result, call = "integer(c_int)", f"ier = {call}"
    wrapper.before.append(call)
    c_dummies = {f"a{position}": c_type for position, c_type in enumerate(wrapper.c_types, 1)}
    wrapper.local += block("interface", c_interface("in_c", routine.function, result, c_dummies))
    return wrapper


def c_interface(name: str, function: str, result: str, dummies: dict[str, str]) -> list[str]:
    head = f"{name}({', '.join(dummies)}) bind(c, name='{function}')"
    body = ["import", *(f"{declared} :: {dummy}" for dummy, declared in dummies.items())]
    return block(f"function {head}", [*body, f"{result} :: {name}"]) if result else block(f"subroutine {head}", body)


def moving(name: str, start: list[str]) -> Wrapper:
    """`cg_goto_f` or `cg_gorel_f`, as the module has them: all moves are optional."""
    wrapper = Wrapper(f"{name}_by_module_f", local=["type(c_ptr) :: moves"], before=["moves = no_moves()"])
    for number in start:
        wrapper.takes(number, "integer(c_int), intent(in)")
    wrapper.takes("ier", "integer(c_int), intent(out)")
    for move in MOVES:
        label, number = f"label{move}", f"number{move}"
        wrapper.takes(label, "character(len=*), intent(in), optional")
        wrapper.takes(number, "integer(c_int), intent(in), optional")
        wrapper.before.append(f"if (present({label})) call add_move(moves, {label}, len({label}, c_size_t), {number})")
    wrapper.takes("last", "character(len=*), intent(in), optional")
    wrapper.before.append("if (present(last)) call add_move(moves, last, len(last, c_size_t))")
    wrapper.before.append(f"ier = go(moves, {', '.join(start)})")
    return wrapper


def block(head: str, body: list[str]) -> list[str]:
    return [head, *(f"  {line}" for line in body), f"end {head.split()[0]}"]


def interface(wrapper: Wrapper, is_generic: bool) -> list[str]:
    body = ["import", *wrapper.declarations]
    # The standard lets `type(*)` take a number or an array of any rank. Some compilers need telling.
    untyped = re.findall(r"^type\(\*\) :: (\w+)", "\n".join(body), re.M)
    body += [f"!GCC$ ATTRIBUTES NO_ARG_CHECK :: {name}" for name in untyped]
    # Under a generic name the standard asks for rank 1 after all, and so flang needs telling too.
    body += [f"!DIR$ IGNORE_TKR (r) {name}" for name in untyped if is_generic]
    return block(f"subroutine {wrapper.name}({', '.join(wrapper.dummies)})", body)


def implementation(wrapper: Wrapper) -> list[str]:
    body = ["use cgns_support", "implicit none", *wrapper.declarations, *wrapper.local, *wrapper.before, *wrapper.after]
    return block(f"subroutine {wrapper.name}({', '.join(wrapper.dummies)})", body)


def interfaces(wrappers: list[Wrapper], generic_names: dict[str, str]) -> list[str]:
    groups: dict[str, list[str]] = {}
    for wrapper in wrappers:
        generic = generic_names.get(wrapper.name, wrapper.name if wrapper.name in generic_names.values() else "")
        groups.setdefault(generic, []).extend(interface(wrapper, bool(generic)))
    lines = [line for generic, body in groups.items() for line in block(f"interface {generic}".strip(), body)]
    return lines + [f"private :: {name}" for name in generic_names]


def c_functions() -> list[str]:
    """The few C functions that the module of CGNS 4.5 offers as they are."""
    number, result, text = "integer(c_int), value", "integer(c_int)", "character(kind=c_char), dimension(*)"
    moves = {}
    for move in MOVES:
        moves.update({f"label{move}": f"{text}, optional", f"number{move}": "integer(c_int), optional"})
    moves["last"] = f"{text}, optional"
    lists = {"depth": number, "labels": "type(c_ptr), dimension(*)", "numbers": "integer(c_int), dimension(*)"}
    return block("interface", [
        *c_interface("cg_is_cgns", "cg_is_cgns", result, {"path": text, "file_type": result}),
        *c_interface("cg_open", "cg_open", result, {"path": text, "mode": number, "file": result}),
        *c_interface("cg_golist", "cg_golist", result, {"file": number, "base": number, **lists}),
        *c_interface("cg_goto", "cg_goto_f08", result, {"file": number, "base": number, **moves}),
        *c_interface("cg_gorel", "cg_gorel_f08", result, {"file": number, **moves}),
    ])


def type_functions() -> list[str]:
    """`cg_get_type`, which gives the data type of a value."""
    names = [f"cg_type_of_{data_type}" for data_type in TYPES_OF_VALUES]
    lines = [*block("interface cg_get_type", [f"module procedure {name}" for name in names])]
    lines += [*(f"private :: {name}" for name in names), "contains"]
    for data_type, declared in TYPES_OF_VALUES.items():
        name = f"cg_type_of_{data_type}"
        body = [f"{declared}, intent(in) :: value", f"integer(cgenum_t) :: {name}"]
        # A compiler would warn of an argument that is not used.
        body.append(f"{name} = {data_type} + 0 * kind(value)")
        lines += block(f"function {name}(value)", body)
    return lines


def source(lines: list[str]) -> str:
    """Free form allows 132 columns."""
    folded = ["! parcgns writes this file from its C headers."]
    for line in lines:
        indent = " " * (len(line) - len(line.lstrip()) + 4)
        parts = textwrap.wrap(line, 118, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False)
        folded.append(" &\n".join(parts))
    return "\n".join(folded) + "\n"


def generate(include: Path) -> dict[str, str]:
    wrappers = [wrap(routine) for routine in routines(include)]
    wrappers += [moving("cg_goto", ["file", "base"]), moving("cg_gorel", ["file"])]
    generic_names = {f"{variant}_f": f"{name}_f" for variant, name in VARIANTS.items()}
    generic_names.update({f"{name}_by_module_f": f"{name}_f" for name in ("cg_goto", "cg_gorel")})
    own = [wrapper for wrapper in wrappers if wrapper.name.startswith("parcgns_")]
    standard = [wrapper for wrapper in wrappers if not wrapper.name.startswith("parcgns_")]
    cgns = block("module cgns", [
        f"use, intrinsic :: iso_c_binding, only: {PASSED_ON}, c_funptr", "implicit none", "private :: c_funptr",
        *constants.of_module_cgns(include), *interfaces(standard, generic_names), *c_functions(), *type_functions(),
    ])
    kinds = "c_int, c_int64_t, c_float, c_double, c_ptr, c_funptr"
    parcgns = block("module parcgns", [
        f"use, intrinsic :: iso_c_binding, only: {kinds}", "use cgns, only: cgsize_t", "implicit none",
        f"private :: {kinds}, cgsize_t", *constants.of_module_parcgns(include), *interfaces(own, {}),
    ])
    return {
        "cgns.f90": source(cgns),
        "parcgns.f90": source(parcgns),
        "routines.f90": source([line for wrapper in wrappers for line in implementation(wrapper)]),
        "cgsize_t.inc": source([constants.index_kind(include)]),
        **constants.include_files(include),
    }


def main() -> None:
    for name, text in generate(Path(sys.argv[1])).items():
        Path(sys.argv[2], name).write_text(text)


if __name__ == "__main__":
    main()
