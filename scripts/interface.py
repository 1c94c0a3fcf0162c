#!/usr/bin/env python3
"""Holds the interfaces of all four languages, the flags, the options and the JSON shapes to their record.

    interface.py TARGET            fails if anything recorded is gone, or anything new is not recorded
    interface.py TARGET --record   adds what is new to the record

TARGET is Cargo's folder, with the documentation and the debug tools built.
"""

import ast
import html
import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
RECORD = ROOT / "fixtures/interface.txt"
TARGET = Path(sys.argv[1]).resolve()


def plain(markup: str) -> str:
    text = " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup.replace("<div", " <div"))).split())
    return text.replace("( ", "(").replace(", )", ")").rstrip(",")


def first(pattern: str, text: str) -> str:
    """What the pattern's group holds at its first match."""
    found = re.search(pattern, text)
    if not found:
        sys.exit(f"Expected a match for {pattern}, but found:\n{text}")
    return found[1]


def rust() -> Iterator[str]:
    folder = TARGET / "doc/parcgns"
    for link in re.findall(r'<li><a href="([^"#]*\.html)"', (folder / "all.html").read_text()):
        page = (folder / link).read_text()
        name = "::".join([*Path(link).parent.parts, Path(link).name.split(".")[1]])
        declared = plain(first(r'(?s)<pre class="rust item-decl">(.*?)</pre>', page))
        # A program cannot tell whether private fields have names.
        declared = declared.removesuffix("(/* private fields */);")
        yield f"rust {name}: {declared.split(' {')[0]}"
        # Methods that come through Deref, and traits that every type has, are another item's.
        own = re.sub(r'<h2 id="deref-methods.*?(?=<h2 id="(?:trait|synthetic)-impl)', "", page, flags=re.S)
        own = own.split('<h2 id="blanket-implementations"')[0]
        for markup in re.findall(r'class="code-header">(.*?)</h[34]>', own, re.S):
            header = plain(markup)
            automatic = re.match(r"impl.* (!\w+|Freeze|\w*Unpin|\w*UnwindSafe|StructuralPartialEq) for ", header)
            if not automatic and (".trait." in f".{Path(link).name}" or not header.startswith(("fn ", "type "))):
                yield f"rust {name}: {header}"
        for field in re.findall(r'<span id="structfield\..*?<code>(.*?)</code>', own, re.S):
            yield f"rust {name}: {plain(field)}"


def c() -> Iterator[str]:
    for header in sorted((ROOT / "include").glob("*.h")):
        text = re.sub(r"/\*.*?\*/", "", header.read_text(), flags=re.S)
        yield from (f"c {' '.join(line.split())}" for line in re.findall(r"^#define +\S+ .*\S", text, re.M))
        for body in re.findall(r"enum *\{(.*?)\}", text, re.S):
            value = -1
            for name, given in re.findall(r"([\w()]+)(?: *= *(-?\d+))?", body):
                value = int(given) if given else value + 1
                yield f"c {name} = {value}"
        declarations = re.findall(r"^(?:int|void|const char|extern const) [^;{]*;", text, re.M)
        yield from (f"c {' '.join(declaration.split())}" for declaration in declarations)


def fortran() -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-B", ROOT / "fortran/generate.py", "include", folder], cwd=ROOT, check=True)
        modules = {name: Path(folder, f"{name}.f90").read_text() for name in ["cgns", "parcgns"]}
    for module, source in modules.items():
        text = re.sub(r"&\n *", "", re.sub(r" *!.*", "", source))
        yield from (f"fortran {module}: {line}" for line in re.findall(r"^  (\S.*parameter :: .*|interface \w+)$", text, re.M))
        for name, arguments, body in re.findall(r"^ +(?:subroutine|function) (\w+)\((.*?)\)(.*?)^ +end ", text, re.M | re.S):
            declared = {argument: line for line, argument in re.findall(r"^ +(.* :: (\w+).*)$", body, re.M)}
            listed = "; ".join(declared.get(argument, argument) for argument in re.findall(r"\w+", arguments))
            yield f"fortran {module}: {name}({listed})"


def python_parameters(path: str, function: ast.FunctionDef) -> Iterator[str]:
    """A line for each parameter, so that a later release can add optional ones."""
    given = function.args
    positional = given.posonlyargs + given.args
    required = positional[:len(positional) - len(given.defaults)]
    required += [each for each, default in zip(given.kwonlyargs, given.kw_defaults, strict=True) if default is None]
    is_property = any(ast.unparse(decorator).endswith("property") for decorator in function.decorator_list)
    yield f"python {path}" if is_property else f"python {path}({', '.join(each.arg for each in required)})"
    if not is_property:
        yield from (f"python {path}: {each.arg} at {at}" for at, each in enumerate(positional) if each not in required)
        yield from (f"python {path}: {each.arg}=" for each in given.kwonlyargs if each not in required)
        yield from (f"python {path}: {stars}" for stars, each in [("*", given.vararg), ("**", given.kwarg)] if each)


def python_members(path: str, definition: ast.stmt, classes: dict[str, ast.ClassDef]) -> Iterator[str]:
    if isinstance(definition, ast.FunctionDef):
        yield from python_parameters(path, definition)
    elif isinstance(definition, ast.ClassDef):
        for base in map(ast.unparse, definition.bases):
            if base in classes:
                yield from python_members(path, classes[base], classes)
            elif "[" not in base:
                yield f"python {path} is a {base}"
        for member in definition.body:
            name = python_name(member) or "_"
            is_protocol = name.endswith("__") and name not in ("__post_init__", "__init_subclass__")
            if is_protocol or not name.startswith("_"):
                yield from python_members(f"{path}.{name}", member, classes)
    else:
        yield f"python {path}"


def python_name(statement: ast.stmt) -> str | None:
    match statement:
        case ast.FunctionDef(name=name) | ast.ClassDef(name=name):
            return name
        case ast.AnnAssign(target=ast.Name(id=name)) | ast.Assign(targets=[ast.Name(id=name)]):
            return name
    return None


def python() -> Iterator[str]:
    """Reads the source, so that the package need not be built."""
    package = ROOT / "python/parcgns"
    sources = {file: ast.parse(file.read_text()).body for file in sorted(package.rglob("*.py"))}
    every_class = {each.name: each for body in sources.values() for each in body if isinstance(each, ast.ClassDef)}
    for module, file in [("parcgns", "__init__.py"), ("parcgns.mesh", "mesh/__init__.py"), ("parcgns.errors", "errors.py")]:
        beside = [body for other, body in sources.items() if other.parent == (package / file).parent]
        defined = {name: each for body in beside for each in body if (name := python_name(each))}
        own = {name: each for each in sources[package / file] if (name := python_name(each))}
        listing = own.get("__all__")
        public = ast.literal_eval(listing.value) if isinstance(listing, ast.Assign) else [
            name for name, each in own.items() if isinstance(each, ast.ClassDef)]
        classes = every_class | {name: each for name, each in defined.items() if isinstance(each, ast.ClassDef)}
        for name in public:
            yield f"python {module}.{name}"
            yield from python_members(f"{module}.{name}", defined.get(name, ast.Pass()), classes)


def run(words: str, options: str = "") -> str:
    tool, *arguments = words.split()
    done = subprocess.run([TARGET / "debug" / tool, *arguments], cwd=ROOT / "fixtures", text=True, capture_output=True,
                          env={**os.environ, "PARCGNS_OPTIONS": options}, check=False)
    return done.stdout or done.stderr


def commands() -> Iterator[str]:
    listed = run("parcgns --help").split("Commands:")[1].split("Options:")[0]
    for command in ["cgns-check", *(f"parcgns {name}" for name in re.findall(r"^  (?!help)(\S+)", listed, re.M))]:
        usage, flag = run(f"{command} --help").split("Examples:")[0], ""
        yield f"flag {' '.join(first('Usage: (.*)', usage).replace('[OPTIONS]', '').split())}"
        for line in usage.splitlines():
            if found := re.match(r"  (?:(-\w), |    )(--[\w-]+)", line):
                flag = found[2]
                yield from (f"flag {command} {name}" for name in found.groups() if name)
            values = re.findall(r"possible values: ([^]]*)|^ +- ([\w-]+)", line)
            yield from (f"flag {command} {flag} {value}" for pair in values for value in "".join(pair).split(", "))
    keys = run("parcgns info sound/hexes.cgns", "qqq=1").split("the options are ")[1].split(" (")[0]
    yield from (f"option {key}" for key in keys.strip().split(", "))
    yield from (f"rule {file.stem}" for file in (ROOT / "fixtures/broken").iterdir())


def shape(path: str, value: object) -> Iterator[str]:
    if isinstance(value, dict) and not path.endswith((".hints", ".elements")):
        yield from (line for key, inner in value.items() for line in shape(f"{path}.{key}", inner))
    elif isinstance(value, list):
        yield from (line for inner in value for line in shape(f"{path}[]", inner))
    else:
        yield f"json {path}"
        if value is not None:
            yield f"json {path}: {type(value).__name__}"


def shapes() -> Iterator[str]:
    for file in sorted((ROOT / "fixtures/release-0.1").glob("*.cgns")):
        name = file.relative_to(ROOT / "fixtures")
        for command in ["parcgns info", "parcgns mesh", "parcgns plan --ranks 24 --per-host 4 --stripe-count 2", "cgns-check"]:
            printed = run(f"{command} --format json {name}")
            yield from shape(command.split(" -")[0] + " ", json.loads(printed)) if printed.startswith("{") else ()
    with tempfile.NamedTemporaryFile(suffix=".json") as report:
        run("parcgns mesh sound/hexes.cgns", f"report={report.name}")
        yield from shape("report ", json.load(report))


def main() -> None:
    now = {*rust(), *c(), *fortran(), *python(), *commands(), *shapes()}
    recorded = set(RECORD.read_text().splitlines())
    if gone := sorted(recorded - now):
        sys.exit("A program may rely on these, which are gone or changed:\n" + "\n".join(gone))
    if "--record" in sys.argv:
        RECORD.write_text("".join(f"{line}\n" for line in sorted(now)))
    elif new := sorted(now - recorded):
        sys.exit("These will be supported for good. If that is meant, run `make interface`:\n" + "\n".join(new))


if __name__ == "__main__":
    main()
