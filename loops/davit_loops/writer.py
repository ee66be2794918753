"""Puts generated statements among a source's own lines."""

import re
from collections import defaultdict

from .operands import Code, Hint
from .source import Form, Line, Where

_OPENS = re.compile(r"(block|else|subroutine .*|do .*|associate .*|if .* then)$")
_CLOSES = re.compile(r"else$|end ")
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|[^\s,'"]{1,40},? ?|.""")
_FREE_WIDTH, _FIXED_WIDTH = 118, 66


def _tokens(text: str, longest: int) -> list[str]:
    """No string goes on in the next line, where fixed form would pad it."""
    tokens = []
    for token in _TOKEN.findall(text):
        quote = token[0]
        if quote not in "'\"" or len(token) <= longest:
            tokens.append(token)
            continue
        most = (longest - 4) // (2 if quote in token[1:-1] else 1)
        run = f"(?:{quote}{quote}|.){{1,{most}}}"
        pieces = re.findall(f"{run}(?:(?<= )|$)|{run}", token[1:-1])
        tokens += [f"{quote}{piece}{quote}//" for piece in pieces[:-1]] + [
            f"{quote}{pieces[-1]}{quote}"
        ]
    return tokens


def _wrapped(text: str, indent: int, fixed: bool) -> list[str]:
    width = (_FIXED_WIDTH if fixed else _FREE_WIDTH) - indent
    rows = [""]
    for token in _tokens(text, width if fixed else max(width - 33, 40)):
        if len(rows[-1]) + len(token) > width:
            rows.append("")
        rows[-1] += token
    margin = " " * indent
    if fixed:
        return [f"     {'&' if k else ' '}{margin}{row}" for k, row in enumerate(rows)]
    return [
        f"{margin}{'  &' if k else ''}{row}{'&' if k + 1 < len(rows) else ''}"
        for k, row in enumerate(rows)
    ]


class Writer:
    def __init__(self, lines: list[Line], form: Form) -> None:
        self.lines = [Line(line.text, line.where, line.kept) for line in lines]
        self.form = form
        self.hints: dict[Where, list[Hint]] = defaultdict(list)
        self._before: dict[int, list[Line]] = defaultdict(list)

    def insert(self, index: int, codes: list[Code], like: int) -> None:
        """Before line `index`, and indented as line `like` is."""
        model = self.lines[like].text
        indent = 0 if self.form.fixed else min(len(model) - len(model.lstrip(" ")), 12)
        depth = 0
        for code in codes:
            depth -= bool(_CLOSES.match(code.text))
            rows = _wrapped(code.text, indent + 2 * max(depth, 0), self.form.fixed)
            self._before[index] += [Line(row, code.where) for row in rows]
            depth += bool(_OPENS.match(code.text))
            if code.hint:
                self.hints[code.where].append(code.hint)

    def insert_label(self, index: int, label: str, where: Where) -> None:
        self._before[index].append(Line(f"{label:5} continue", where))

    def text(self, with_lines: bool) -> str:
        """`with_lines` has the compiler count every line as the one that it comes from."""
        rows = []
        expected = None
        for index, own in enumerate([*self.lines, None]):
            for line in [*self._before[index], *([own] if own and own.kept else [])]:
                if with_lines and line.where != expected:
                    file = re.sub(r'["\\]', r"\\\g<0>", line.where.file).replace("\n", "?")
                    rows.append(f'# {line.where.line} "{file}"')
                rows.append(line.text)
                expected = Where(line.where.file, line.where.line + 1)
        return "\n".join(rows) + "\n"
