"""The program: translates the sources of a command line, and runs it."""

import gc
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from . import source as text
from .command import Command, Source
from .outline import Outline
from .scopes import Names
from .signatures import SideFiles, Signature
from .writer import Writer

_USAGE = """\
usage: davit-loops COMPILER ARGUMENT...
       davit-loops --emit [COMPILER] [OPTION...] FILE...

Turns the loops that are marked with `!$davit loop` into launches of Davit kernels, and runs the
compiler. With --emit, prints the translation instead. Files with macros go through the compiler's
preprocessor, which for --emit is $FC or gfortran unless one is named."""
_MODULE_NAME = re.compile(
    r"\b(?:module|use)\b[\s:]*(?:,\s*non_intrinsic[\s:]*)?(\w+)", re.IGNORECASE
)
_HEADER = re.compile(r"^\s*#\s*include", re.MULTILINE)
_ERROR = re.compile(r"^(.+?):(\d+):\d+[^\n]*(?:\n(?!\S+:\d+:\d).*)*?[Ee]rror:", re.MULTILINE)
# Long expressions are deep trees.
_STACK_BYTES, _MOST_DEPTH = 512 << 20, 20000


class Failure(Exception):
    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status


@dataclass
class Translated:
    writer: Writer
    preprocessed: bool


def _say(message: str) -> None:
    sys.stderr.buffer.write(message.encode(text.ENCODING, "replace") + b"\n")


def _preprocess(command: Command, source: Source) -> str:
    done = subprocess.run(command.preprocessor(source), capture_output=True, check=False)
    if done.returncode:
        raise Failure(done.stderr.decode(text.ENCODING).rstrip(), done.returncode)
    return done.stdout.decode(text.ENCODING)


def _translate(
    command: Command, source: Source, side_files: SideFiles, emit: bool
) -> Translated | None:
    """None for a file that needs no translation."""
    content, form = text.read(source.path), command.form(source)
    name = text.as_text(source.word.words[0])
    lines = text.lines_of(content, name, form)
    marked = any(text.MARKER.search(line.text) for line in lines)
    # A module that passes on another's routines needs a side file too.
    related = any(side_files.exists(module.lower()) for module in _MODULE_NAME.findall(content))
    preprocessed = command.preprocesses(source) and bool(
        marked or related or _HEADER.search(content)
    )
    if preprocessed:
        lines = text.lines_of(_preprocess(command, source), name, form)
        marked = any(text.MARKER.search(line.text) for line in lines)
    if not marked and not related:
        return None
    names = Names(side_files)
    outline = Outline(lines, form, names)
    translation = None
    if any(statement.kind == "marker" for statement in outline.statements):
        from .translate import Translation

        translation = Translation(outline, lines, form)
        if translation.refusals:
            ordered = sorted(translation.refusals, key=lambda one: (one.where.file, one.where.line))
            raise Failure("\n".join(dict.fromkeys(map(str, ordered))))
    for module in names.modules.values():
        routines = {}
        for exported, routine in names.routines_of(module).items():
            if isinstance(routine, Signature):
                routines[exported] = routine
            elif translation:
                routines[exported] = translation.sign(routine)
        side_files.keep(module.name, routines, on_disk=not emit)
    return Translated(translation.writer, preprocessed) if translation else None


def _translate_all(command: Command, emit: bool) -> list[tuple[Source, Translated | None]]:
    side_files = SideFiles(command.module_output, [])
    results = []
    for source in command.sources:
        side_files.search = command.search_path(source)
        results.append((source, _translate(command, source, side_files, emit)))
    return results


def _emit(words: list[str]) -> int:
    command = Command.read(words)
    default = [word for word in os.environ.get("FC", "").split() if "davit-loops" not in word]
    if not command.sources:
        raise Failure(
            f"davit-loops: no Fortran source is among: {text.as_text(' '.join(words))}", 2
        )
    command.compiler = command.compiler or default or ["gfortran"]
    for source, translated in _translate_all(command, emit=True):
        content = translated.writer.text(with_lines=False) if translated else text.read(source.path)
        sys.stdout.buffer.write(content.encode(text.ENCODING))
    return 0


def _explain(report: str, writers: list[Writer]) -> None:
    """Adds the cure to the errors that the compiler finds in a translation's assumptions."""
    for file, line in dict.fromkeys(_ERROR.findall(re.sub(r"\x1b\[[\d;]*[mK]", "", report))):
        where = text.Where(file, int(line))
        for hint in dict.fromkeys(
            hint for writer in writers for hint in writer.hints.get(where, ())
        ):
            if hint.applies(report):
                _say(f"{where}: note: {hint.text}")


def _with_real_files(rules: bytes, copy: Path, source: Source, writer: Writer) -> bytes:
    """Mends rules for make, since the compiler has seen neither the source nor its headers."""
    seen = [text.as_text(source.word.words[0]), *(line.where.file for line in writer.lines)]
    names = (name.encode(text.ENCODING) for name in dict.fromkeys(seen))

    def escaped(name: bytes) -> bytes:
        return re.sub(b"[ #]", rb"\\\g<0>", name).replace(b"$", b"$$")

    real = b" ".join(map(escaped, filter(os.path.isfile, names)))
    return rules.replace(escaped(os.fsencode(copy)), real)


def _debug_names(command: Command, copies: list[tuple[Source, Path]]) -> list[str]:
    """Keeps the copies' directories out of the objects, which are then the same in every build."""
    if not command.last("-g.*"):
        return []
    version = subprocess.run([*command.compiler, "--version"], capture_output=True, check=False)
    maps = [f"-fdebug-prefix-map={copy.parent}={source.path.parent}" for source, copy in copies]
    return maps if b"GNU Fortran" in version.stdout else []


def _write_copy(directory: Path, command: Command, source: Source, translated: Translated) -> Path:
    # The preprocessor runs again, and must not find what the file has undefined.
    defined = [re.split("[=(]", value)[0] for value in command.values("-D")]
    start = "".join(f"#undef {name}\n" for name in defined if translated.preprocessed)
    directory.mkdir()
    copy = directory / source.path.name
    copy.write_bytes((start + translated.writer.text(with_lines=True)).encode(text.ENCODING))
    return copy


def _compile(words: list[str]) -> int:
    command = Command.read(words)
    results = _translate_all(command, emit=False) if command.compiles else []
    changed = [(source, translated) for source, translated in results if translated]
    if not changed:
        os.execvp(words[0], words)
    with tempfile.TemporaryDirectory(prefix="davit-loops-") as scratch:
        copies = [
            (source, _write_copy(Path(scratch, str(number)), command, source, translated))
            for number, (source, translated) in enumerate(changed)
        ]
        # The compiler looks beside a source for modules and included files.
        beside = dict.fromkeys(f"-I{source.path.parent}" for source, _ in copies)
        line = [*command.compiler, *beside, *command.words(copies), *_debug_names(command, copies)]
        rules = subprocess.PIPE if command.last("-MM?") else None
        done = subprocess.run(
            line, stdout=rules, stderr=subprocess.PIPE, check=False, close_fds=False
        )
    printed = done.stdout or b""
    for (source, translated), (_, copy) in zip(changed, copies, strict=True):
        printed = _with_real_files(printed, copy, source, translated.writer)
        path = command.dependency_file(source)
        if path and path.is_file():
            path.write_bytes(_with_real_files(path.read_bytes(), copy, source, translated.writer))
    sys.stdout.buffer.write(printed)
    sys.stderr.buffer.write(done.stderr)
    if done.returncode:
        _explain(done.stderr.decode(text.ENCODING), [one.writer for _, one in changed])
    return done.returncode if done.returncode >= 0 else 128 - done.returncode


def run(words: list[str]) -> int:
    if words[:1] in (["-h"], ["--help"]):
        print(_USAGE)
        return 0
    try:
        if words[:1] == ["--emit"]:
            return _emit(words[1:])
        if not words or words[0].startswith("-"):
            raise Failure(_USAGE, 2)
        return _compile(words)
    except (Failure, text.Refusal) as failure:
        _say(str(failure))
        return failure.status if isinstance(failure, Failure) else 1
    except (OSError, ValueError) as error:
        _say(f"davit-loops: {text.as_text(str(error))}")
        return 1


def main() -> None:
    status = [1]
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    gc.set_threshold(100_000)  # nearly all that is made is kept
    sys.setrecursionlimit(_MOST_DEPTH)
    threading.stack_size(_STACK_BYTES)
    worker = threading.Thread(target=lambda: status.append(run(sys.argv[1:])))
    worker.start()
    try:
        worker.join()
    except KeyboardInterrupt:  # which the compiler has had too
        status.append(128 + signal.SIGINT)
    sys.exit(status[-1])
