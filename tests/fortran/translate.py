"""Turns a list of calls into the same program in C and in Fortran: translate.py HEADERS CALLS FOLDER

A line is `[VARIABLE =] FUNCTION(INPUTS)`, or `let NAME = TEXT` for an abbreviation. A result is `_`, or is left
out at the end. VARIABLE keeps the last result. Both programs stop at a failure, and print all results.
"""

import ast
import re
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "fortran"))
import signatures  # noqa: E402

TYPES = {"int": "integer(c_int)", "cgsize_t": "integer(cgsize_t)", "float": "real(c_float)", "double": "real(c_double)"}


def in_c(argument, given, column):
    if given is None:
        if argument.stars == 2:
            return f"(void *[]){{found_void[{column}], found_void[{column + 1}]}}" if argument.type == "void" \
                else f"&allocated[{column}]"
        return f"(void *)found_{argument.type}[{column}]"
    if isinstance(given, ast.List):
        item = {"void": "const void *" if argument.stars == 2 else "cgsize_t", "char": "const char *"}
        items = ", ".join(ast.unparse(value).replace("'", '"') for value in given.elts)
        return f"({item.get(argument.type, argument.type)}[]){{{items}}}"
    return ast.unparse(given).replace("'", '"')


def in_fortran(routine, argument, given, column):
    by_address = argument.type == "void" and argument.stars == 1 and signatures.BY_ADDRESS.fullmatch(routine.name)
    if given is None:
        place = f"found_{argument.type}({'' if argument.type == 'char' else '1, '}{column + 1})"
        if argument.type == "void" and argument.stars == 2:
            return f"[c_loc({place}), c_loc(found_void(1, {column + 2}))]"
        return f"c_loc({place})" if by_address else place
    if isinstance(given, ast.List):
        items = [ast.unparse(value) for value in given.elts]
        if argument.type == "void" and argument.stars == 2:
            return f"[{', '.join(f'c_loc({item})' for item in items)}]"
        item_type = {**TYPES, "void": TYPES["cgsize_t"], "char": "character(len=40)"}[argument.type]
        return f"[{item_type} :: {', '.join(items)}]"
    text = ast.unparse(given)
    if argument.type == "char":
        return f"{text} // '   '"
    if argument.stars:
        return f"c_loc({text})" if by_address else text
    return {"cgsize_t": "int({}, cgsize_t)", "double": "real({}, c_double)"}.get(argument.type, "{}").format(text)


def calls(path):
    abbreviations = {}
    for written in path.read_text().splitlines():
        line = written
        for name, text in abbreviations.items():
            line = re.sub(rf"\b{name}\b(?=[,)])", text, line)
        if line.startswith("let "):
            name, text = line[4:].split(" = ")
            abbreviations[name] = text
        elif line and not line.startswith("#"):
            statement = ast.parse(line).body[0]
            given = [None if ast.unparse(value) == "_" else value for value in statement.value.args]
            yield statement.targets[0].id if isinstance(statement, ast.Assign) else None, statement.value.func.id, given


def paired(routine, given):
    """Each argument, what is given for it, and the column that takes it if it is a result."""
    column = 0
    for position, argument in enumerate(routine.arguments):
        value = given[position] if position < len(given) else None
        assert value is not None or (argument.stars and not argument.is_const), f"{routine.name} needs {argument.name}"
        yield argument, value, column
        column += value is None


def main():
    include, listed, folder = map(Path, sys.argv[1:])
    functions = signatures.c_functions(include)
    routines = {routine.name: routine for routine in signatures.routines(include)}
    variables, c, fortran = {}, [], []
    for variable, name, given in calls(listed):
        arguments = list(paired(functions[name], given))
        c.append(f"status = {name}({', '.join(in_c(*argument) for argument in arguments)});")
        actuals = [in_fortran(routines[name], *argument) for argument in paired(routines[name], given)]
        fortran.append(f"call {name}_f(" + ", &\n  ".join([*actuals, "ier"]) + ")")
        if variable:
            last, _, column = [argument for argument in arguments if argument[1] is None][-1]
            variables[variable] = last.type
            c.append(f"{variable} = found_{last.type}[{column}][0];")
            fortran.append(f"{variable} = found_{last.type}(1, {column + 1})")
        c.append(f'show("{name}", status);')
        fortran.append(f"call show('{name}', ier)")
    (folder / "calls.c").write_text("\n".join([
        '#include "results.h"', "int main(void) {", *(f"{kind} {name};" for name, kind in variables.items()),
        "int status;", "begin();", *c, "MPI_Finalize();", "}", "",
    ]))
    (folder / "calls.f90").write_text("\n".join([
        "use cgns", "use parcgns", "use results", "implicit none",
        *(f"{TYPES[kind]} :: {name}" for name, kind in variables.items()),
        "integer :: ier", "call begin()", *fortran, "call finish()", "end", "",
    ]))


main()
