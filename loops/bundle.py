"""Makes davit-loops one file, which holds its modules and fparser, and needs only Python.

bundle.py FPARSER_PATH           prints fparser's version, or fails if it will not do
bundle.py FPARSER_PATH OUTPUT    FPARSER_PATH may be empty, or another davit-loops
"""

import importlib.metadata
import importlib.resources
import importlib.util
import marshal
import os
import sys
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

UNCHECKED_HASH = (1).to_bytes(4, "little")


def files(directory: Any, name: str) -> Iterator[tuple[str, bytes]]:
    for entry in sorted(directory.iterdir(), key=lambda one: str(one.name)):
        if entry.is_dir() and entry.name not in ("tests", "scripts", "one", "__pycache__"):
            yield from files(entry, f"{name}/{entry.name}")
        elif entry.name.endswith(".py") or entry.name.startswith(("LICENSE", "METADATA")):
            yield f"{name}/{entry.name}", entry.read_bytes()


def contents(version: str) -> Iterator[tuple[str, bytes]]:
    own = Path(__file__).with_name("davit_loops")
    package: Any = importlib.resources.files("fparser")
    record = (
        f"fparser-{version}.dist-info"  # it has the licence, and fparser reads its version there
    )
    yield "__main__.py", (own / "__main__.py").read_bytes()
    yield from files(own, "davit_loops")
    yield from files(package, "fparser")
    yield from files(package.parent / record, record)


def compiled(name: str, source: bytes) -> bytes:
    """Python cannot cache what it imports from an archive. Another version reads the source."""
    code = compile(source, name, "exec", dont_inherit=True, optimize=2 * ("fparser" in name))
    head = importlib.util.MAGIC_NUMBER + UNCHECKED_HASH + importlib.util.source_hash(source)
    return head + marshal.dumps(code)


def bundle(output: Path, version: str) -> None:
    python = os.path.realpath(sys.executable)  # and not that of a virtual environment
    fits = python.isascii() and " " not in python and len(python) < 120
    partial = output.with_name(output.name + ".new")
    with partial.open("wb") as file:
        file.write(f"#!{python} -IS\n".encode() if fits else b"#!/usr/bin/env python3\n")
        with zipfile.ZipFile(file, "w") as archive:
            for name, content in contents(version):
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
                if name.endswith(".py"):
                    code = compiled(name, content)
                    archive.writestr(zipfile.ZipInfo(name + "c"), code, zipfile.ZIP_DEFLATED)
    partial.chmod(0o755)
    partial.replace(output)


def main(place: str, output: str = "") -> None:
    sys.dont_write_bytecode = True
    sys.path[:0] = [place] if place else []
    version = importlib.metadata.version("fparser")
    if [int(number) for number in version.split(".")[:2]] < [0, 2]:
        sys.exit(f"fparser {version} is too old")
    importlib.import_module("fparser.two.parser")
    if output:
        bundle(Path(output), version)
    else:
        print(version)


if __name__ == "__main__":
    main(*sys.argv[1:])
