"""Cuts a source into statements, in either form. Nothing in a source can make this fail."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

# Sources are bytes to the compiler. This encoding gives each one back as it was.
ENCODING = "latin-1"
_BYTE_ORDER_MARK = "\xef\xbb\xbf"

MARKER = re.compile(r"[!c*]\$davit", re.IGNORECASE)
_LINE_MARK = re.compile(r'#\s*(?:line\s+)?(\d+)\s+"((?:[^"\\]|\\.)*)"')
_INCLUDE = re.compile(r"""\s*include\s*(['"])(.+?)\1\s*(!.*)?$""", re.IGNORECASE)
_STRING = re.compile(r"""('[^']*'|"[^"]*")""")
_SPECIAL = re.compile(r"""['"!;]""")


@dataclass(frozen=True)
class Where:
    file: str
    line: int

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Refusal(Exception):
    """What cannot be translated. The message gives the cause, and then the cure."""

    def __init__(self, where: Where, message: str) -> None:
        super().__init__(f"{where}: error: {message}")
        self.where = where


@dataclass
class Form:
    fixed: bool = False
    columns: int = 72  # of fixed form; 0 is any number
    openmp: bool = False
    conditional: bool = False  # whether lines that start with !$ are code
    debug_lines: bool = False  # and those of fixed form that start with D
    include_path: list[Path] = field(default_factory=list)


@dataclass
class Line:
    text: str
    where: Where
    kept: bool = True  # False where the compiler reads the line itself, through an include


@dataclass
class Text:
    """A statement or a marker, whose lines are `first` to `last`."""

    raw: str
    where: Where
    first: int
    last: int
    is_marker: bool = False


def as_text(path: str | Path) -> str:
    """A file's name, as it is written in a source."""
    return os.fsencode(path).decode(ENCODING)


def read(path: Path) -> str:
    return path.read_bytes().decode(ENCODING)


def _included(line: str, form: Form, within: tuple[Path, ...]) -> list[Line] | None:
    found = _INCLUDE.match(line)
    if not found:
        return None
    for directory in form.include_path:
        path = directory / os.fsdecode(found[2].encode(ENCODING))
        if os.path.isfile(path) and os.access(path, os.R_OK):
            again = path in within  # which the compiler reports
            return None if again else lines_of(read(path), as_text(path), form, (*within, path))
    return None


def lines_of(text: str, file: str, form: Form, within: tuple[Path, ...] = ()) -> list[Line]:
    """Included files are read for their declarations, and take their line's place if marked."""
    lines: list[Line] = []
    number = 1
    for line in text.removeprefix(_BYTE_ORDER_MARK).removesuffix("\n").split("\n"):
        where = Where(file, number)
        number += 1
        if mark := _LINE_MARK.match(line):
            number, file = int(mark[1]), re.sub(r"\\(.)", r"\1", mark[2])
        inner = _included(line.rstrip(), form, within)
        if inner is None:
            lines.append(Line(line, where))
        elif any(MARKER.search(one.text) for one in inner):
            lines += inner
        else:
            lines += [Line(line, where), *(Line(one.text, one.where, False) for one in inner)]
    return lines


def squeeze(raw: str) -> str:
    """Lower case and no blanks, outside strings. Fortran can be told apart without them."""
    parts = _STRING.split(raw)
    parts[::2] = ["".join(part.split()).lower() for part in parts[::2]]
    return "".join(parts)


def unquoted(text: str) -> str:
    """The same length, with nothing in the strings that a pattern could match."""
    return _STRING.sub(lambda string: "'" + "~" * (len(string[0]) - 2) + "'", text)


def flat(text: str) -> str:
    """The same for parentheses and brackets too."""
    pieces = []
    depth = 0
    for piece in re.split(r"([()\[\]])", unquoted(text)):
        depth -= piece in (")", "]")
        pieces.append("~" * len(piece) if depth > 0 else piece)
        depth += piece in ("(", "[")
    return "".join(pieces)


def split(text: str, separator: str = ",") -> list[str]:
    """At the separators that are outside strings and parentheses."""
    pieces = []
    start = 0
    for piece in flat(text).split(separator) if text else []:
        pieces.append(text[start : start + len(piece)])
        start += len(piece) + len(separator)
    return pieces


class _Joiner:
    """Joins continued lines, drops comments, and cuts at semicolons."""

    def __init__(self, lines: list[Line]) -> None:
        self.lines = lines
        self.texts: list[Text] = []
        self.open: Text | None = None
        self.quote = ""

    def close(self) -> None:
        self.open, self.quote = None, ""

    def append(self, piece: str, index: int) -> None:
        if self.open is None and piece.strip():
            self.open = Text("", self.lines[index].where, index, index)
            self.texts.append(self.open)
        if self.open is not None:
            self.open.raw += piece
            self.open.last = index

    def add(self, code: str, index: int) -> None:
        start = 0
        for special in _SPECIAL.finditer(code):
            sign, at = special[0], special.start()
            if self.quote or sign in "'\"":
                self.quote = "" if sign == self.quote else self.quote or sign
                continue
            self.append(code[start:at], index)
            if sign == "!":
                if MARKER.match(code, at):  # which the outline refuses
                    self.texts.append(Text("!", self.lines[index].where, index, index, True))
                return
            self.close()
            start = at + 1
        self.append(code[start:], index)

    def add_marker(self, rest: str, index: int, fixed: bool) -> None:
        rest = rest.partition("!")[0].rstrip()
        last = self.texts[-1] if self.texts and self.texts[-1].is_marker else None
        if last and (last.raw.endswith("&") or (fixed and rest[:1] in ("&", "+"))):
            more = rest.lstrip()
            joined = more[1:] if more[:1] == "&" or rest[:1] == "+" else " " + more
            last.raw, last.last = last.raw.removesuffix("&") + joined, index
        else:
            self.texts.append(Text(rest, self.lines[index].where, index, index, True))

    def add_free(self, line: str, index: int) -> None:
        code = line.lstrip()
        if not code or code[0] == "!":
            return
        self.add(code[1:] if self.open and code[0] == "&" else " " + code, index)
        if self.open and self.open.last == index and self.open.raw.rstrip().endswith("&"):
            self.open.raw = self.open.raw.rstrip()[:-1]
        else:
            self.close()

    def add_fixed(self, line: str, index: int, columns: int) -> None:
        if tab := re.match(r"([ \d]{0,5})\t([1-9]?)", line):
            line = tab[1].ljust(5) + (tab[2] or " ") + line[tab.end() :]
        line = line[: columns or None]
        indent = len(line) - len(line.lstrip())
        if not line.strip() or line[0] in "cCdD*" or (line[indent] == "!" and indent != 5):
            return
        if line[5:6].strip() in ("", "0"):
            self.close()
            self.append(line[:5].replace(" ", "") + " ", index)
        self.add(line[6:].ljust(columns - 6), index)


def texts_of(lines: list[Line], form: Form) -> Iterator[Text]:
    joiner = _Joiner(lines)
    marker = re.compile(r"(?:\s*!|[c*])\$davit" if form.fixed else r"\s*!\$davit", re.IGNORECASE)
    conditional = re.compile(r"[!cC*]\$(?=[\s\d])" if form.fixed else r"\s*!\$(?=[\s&])")
    for index, line in enumerate(lines):
        text = line.text.rstrip("\r")
        if form.conditional and (sentinel := conditional.match(text)):
            text = " " * sentinel.end() + text[sentinel.end() :]
        if form.fixed and form.debug_lines and text[:1] in ("d", "D"):
            text = " " + text[1:]
        if found := marker.match(text):
            joiner.add_marker(text[found.end() :], index, form.fixed)
        elif text.startswith("#") or _INCLUDE.match(text):
            continue
        elif form.fixed:
            joiner.add_fixed(text, index, form.columns)
        else:
            joiner.add_free(text, index)
    yield from joiner.texts
