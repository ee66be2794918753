"""Finds out whether the value that a variable has after a nest can be read.

It works on the outline, so that it needs to understand no statement: one that mentions the variable
reads it, unless it plainly assigns it. Each variable's reads are spread backwards through the
file's flow of control, once for all nests.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .outline import MENTION, Outline, Statement, classify, operative
from .scopes import NAME, Entity, Scope
from .signatures import Signature
from .source import Where, flat, split, unquoted

_KEYWORD = re.compile(rf"(?<=[(,]){NAME}=(?!=)")
_INQUIRY = re.compile(rf"(?<![\w%$])(kind|size|[lu]bound|huge|epsilon)\({NAME}")
_SHARING = {"common", "entry", "equivalence", "namelist", "pointer", "target", "volatile"}
_Variable = (
    Entity | tuple[Scope, str]
)  # one that is typed implicitly goes by its outermost procedure


@dataclass(frozen=True)
class LaterRead:
    where: Where | None  # None if it would be outside the file or the procedure
    certain: bool


def _outside_implied_loops(code: str, index: str) -> str:
    """Without the items of the implied loops over `index`, which read their own."""
    while found := re.search(rf",{re.escape(index)}=(?!=)", code):
        start, depth = found.start(), 0
        while start and depth <= 0:
            start -= 1
            depth += (code[start] == "(") - (code[start] == ")")
        is_keyword = not start or re.match(r"[\w$]", code[start - 1])
        code = code[: found.start() if is_keyword else start + 1] + "," + code[found.end() :]
    return code


class Liveness:
    def __init__(self, outline: Outline) -> None:
        self.names = outline.names
        self.statements = outline.statements
        self.private: dict[int, set[str]] = {}  # by statement, in marked nests
        self.refused: set[int] = set()  # statements of nests whose private names are unknown
        self._mentions: dict[tuple[_Variable, str], list[Statement]] = defaultdict(list)
        # Reads in which the statement does not name the variable, or is not executable.
        self._hidden: dict[_Variable, list[Statement]] = defaultdict(list)
        self._behind: dict[_Variable, set[_Variable]] = {}  # associate names, statement functions
        self._labels: dict[tuple[Scope, str], Statement] = {}
        self._callers: dict[int, list[Statement]] = defaultdict(list)  # by first statement
        self._called: dict[int, list[Scope]] = defaultdict(list)
        self._live: dict[tuple[_Variable, bool, bool], dict[int, Where | None]] = {}
        for statement in self.statements:
            self._index(statement)
        self._before: dict[int, list[tuple[Statement, bool]]] = defaultdict(list)
        for statement in self.statements:
            for number, skips in self._after(statement):
                self._before[number].append((statement, skips))

    def _index(self, statement: Statement) -> None:
        if statement.label:
            self._labels[statement.scope.unit, statement.label] = statement
        self._index_declarations(statement)
        for name in set(statement.names):
            variable = self._variable(statement.scope, name)
            self._mentions[variable, name].append(statement)
            for other in self._behind.get(variable, ()):
                self._hidden[other].append(statement)
            entity = self.names.entity(statement.scope, name)
            if entity and entity.procedure and entity.scope and entity.scope.kind != "module":
                self._callers[entity.procedure.first].append(statement)
                self._called[statement.number].append(entity.procedure)

    def _index_declarations(self, statement: Statement) -> None:
        scope = statement.scope
        if statement.kind in ("start", "block"):
            inner = statement.inner or scope
            for entity in inner.entities.values():
                for variable in self._read_in(inner, f"{entity.type},{entity.dims}"):
                    self._hidden[variable].append(statement)
        elif statement.kind in ("associate", "select") and statement.inner:
            for item in split(statement.parts[0][1:-1]):
                name, _, selector = item.partition("=>")
                if head := re.fullmatch(rf"({NAME})(?:%{NAME}|\(~*\))*", flat(selector)):
                    self._behind[self._variable(statement.inner, name)] = self._read_in(
                        scope, head[1]
                    )
        elif statement.defines:
            name, _, dummies = statement.parts[0][:-1].partition("(")
            own = self._read_in(scope, dummies)
            self._behind[self._variable(scope, name)] = (
                self._read_in(scope, statement.parts[1]) - own
            )

    def _values(self, scope: Scope, code: str) -> str:
        """Without the names whose values do not count."""

        def inquiry(found: re.Match[str]) -> str:
            return found[0] if self.names.find(scope, found[1]) else "("

        return _INQUIRY.sub(inquiry, _KEYWORD.sub("", code))

    def _read_in(self, scope: Scope, code: str) -> set[_Variable]:
        names = MENTION.findall(self._values(scope, unquoted(code)))
        variables = {self._variable(scope, name) for name in names}
        return variables.union(*(self._behind.get(variable, ()) for variable in variables))

    @staticmethod
    def _again(loop: Statement) -> list[int]:
        """Where control goes for the next iteration."""
        return [loop.number + 1, *([loop.number] if loop.parts[1].startswith("while(") else [])]

    @staticmethod
    def _end_of(unit: Scope) -> int:
        return unit.contains if unit.contains >= 0 else unit.last

    def _leaving(self, construct: Statement) -> list[int]:
        """Where control goes when a construct is over."""
        end = construct.end
        if not end:
            return []
        outer = end.closes[end.closes.index(construct) + 1 :]
        return [*self._onward(end), *(number for loop in outer for number in self._again(loop))]

    def _onward(self, statement: Statement) -> list[int]:
        for following in self.statements[statement.number + 1 : statement.number + 2]:
            if following.parent and following.kind in ("else", "else if", "case"):
                return self._leaving(following.parent)
            if (
                following.kind == "start"
                and following.scope.is_interface
                and following.scope.last > 0
            ):
                return self._onward(self.statements[following.scope.last])
        return [statement.number + 1]

    def _jumps(self, statement: Statement, kind: str, parts: tuple[str, ...]) -> Iterator[int]:
        unit = statement.scope.unit
        if kind in ("cycle", "exit"):
            outer = statement.parent
            while outer and not (outer.name == parts[0] if parts[0] else outer.kind == "do"):
                outer = outer.parent
            if outer:
                again = kind == "cycle" and outer.kind == "do"
                yield from self._leaving(outer) + (self._again(outer) if again else [])
        elif kind == "return":
            yield self._end_of(unit)
        elif kind != "assignment" and self._labels:
            pattern = r"\d+" if kind in ("goto", "other") else r"(?:err=|end=|eor=|[(,]\*)(\d+)"
            for label in re.findall(pattern, statement.text):
                if target := self._labels.get((unit, label.lstrip("0"))):
                    yield target.number

    def _after(self, statement: Statement) -> Iterator[tuple[int, bool]]:
        """The statements that may follow, and whether that takes a loop with no iterations."""
        kind, parts = statement.kind, statement.parts
        targets = list(
            self._jumps(statement, *(classify(parts[1]) if kind == "if" else (kind, parts)))
        )
        heads = [head.number for head in statement.branches]
        if kind == "do" and parts[1]:
            yield from ((number, True) for number in self._leaving(statement))
        elif kind in ("then", "select"):
            complete = any(not any(head.parts) for head in statement.branches)
            targets += heads if complete else heads + self._leaving(statement)
        if kind not in ("goto", "cycle", "exit", "return", "stop", "finish", "select") or (
            kind == "goto" and not parts[0].isdigit()
        ):
            closed = statement.closes[0] if statement.closes else None
            if closed and closed.kind == "do":
                targets += self._again(closed) + (self._leaving(closed) if closed.parts[1] else [])
            else:
                targets += self._leaving(closed) if closed else self._onward(statement)
        yield from ((number, False) for number in targets)

    def _variable(self, scope: Scope, name: str) -> _Variable:
        if entity := self.names.entity(scope, name):
            return entity
        procedures = [outer for outer in scope.chain if outer.kind in ("procedure", "program")]
        return procedures[-1] if procedures else scope, name

    def _defined_by_call(self, statement: Statement, text: str, name: str) -> bool:
        callee, _, listed = text.partition("(")
        found = self.names.find(statement.scope, callee)
        args = split(listed[:-1])
        if name not in args or not found:
            return False
        at = args.index(name)
        if isinstance(found, Signature):
            return any(dummy.defines and not dummy.reads for dummy in found.dummies[at : at + 1])
        scope = found.procedure or Scope("", "", None, 0)
        dummies = [scope.entities[dummy] for dummy in scope.dummies[at : at + 1]]
        return any("intent(out)" in dummy.attributes for dummy in dummies)

    def _effect(self, statement: Statement, name: str, array: bool) -> str:
        """One of reads, passes, assigns and ignores."""
        kind, parts, text = statement.kind, statement.parts, statement.text
        mention = re.compile(rf"(?<![\w%$]){re.escape(name)}(?![\w$])")
        assigns = "ignores" if kind == "if" and not array else "assigns"
        if kind == "if":
            if mention.search(unquoted(parts[0])):
                return "reads"
            text = parts[1]
            kind, parts = classify(text)
        code = unquoted(operative(kind, parts, text))
        if kind == "do" and flat(parts[1]).startswith(f"{name}="):
            return "reads" if len(mention.findall(code)) > 1 else "assigns"
        if kind == "assignment" and re.fullmatch(rf"{re.escape(name)}(\(~*\))?", flat(parts[0])):
            return "reads" if len(mention.findall(code)) > 1 else assigns
        if kind == "call" and len(mention.findall(code)) == 1:
            if self._defined_by_call(statement, parts[0], name):
                return assigns
            if re.search(rf"[(,=]{re.escape(name)}[,)]", code):
                return "passes"
        if kind == "io" and parts[0] == "read" and mention.search(flat(code)):
            return "ignores" if re.search(r"[(,](iostat|end|eor|err)=", code) else assigns
        if text.startswith("forall(") and re.search(rf"[(,]{re.escape(name)}=(?!=)", code):
            return "ignores"
        values = self._values(statement.scope, _outside_implied_loops(code, name))
        return "reads" if mention.search(values) else "ignores"

    def _spread(
        self, live: dict[int, Where | None], seeds: Iterable[int], assigns: set[int], array: bool
    ) -> list[int]:
        """Gives the statements that it has newly found."""
        found, stack = [], list(seeds)
        while stack:
            number = stack.pop()
            found.append(number)
            for statement, skips in self._before[number]:
                earlier = statement.number
                if earlier not in live and earlier not in assigns and not (skips and array):
                    live[earlier] = live[number]
                    stack.append(earlier)
        return found

    def _solve(
        self, variable: _Variable, name: str, array: bool, certain: bool
    ) -> dict[int, Where | None]:
        """The statements before which the variable has a value that is read, and where."""
        effects = {
            statement.number: self._effect(statement, name, array)
            for statement in self._mentions[variable, name]
            if name not in self.private.get(statement.number, ())
            and statement.number not in self.refused
        }
        for statement in self._hidden[variable]:
            if name not in self.private.get(statement.number, ()):
                effects[statement.number] = "reads"
        assigns = {number for number, effect in effects.items() if effect == "assigns"}
        live: dict[int, Where | None] = {
            number: self.statements[number].where
            for number, effect in effects.items()
            if effect == "reads" or (effect == "passes" and not certain)
        }
        reading = list(live)
        # First into the calls of internal procedures, and only then out of them, so that no path
        # returns to another call than it came from.
        seeds = list(live)
        while seeds:
            found = self._spread(live, seeds, assigns, array)
            seeds = []
            for start in found:
                for caller in self._callers[start]:
                    if caller.number not in live and self._shares(variable, start):
                        live[caller.number] = live[start]
                        seeds.append(caller.number)
        if isinstance(variable, Entity) and variable.scope:
            unit = variable.scope.unit
            saved = {"save", "data"} & variable.attributes or variable.value or unit.saves_all
            if saved and unit.first in live:
                live.setdefault(self._end_of(unit), live[unit.first])
                self._spread(live, [self._end_of(unit)], assigns, array)
        for number in reading:  # which may read it after a function of theirs has returned
            for callee in self._called[number]:
                end = self._end_of(callee)
                if callee.result and end not in live and self._shares(variable, callee.first):
                    live[end] = live[number]
                    self._spread(live, [end], assigns, array)
        seeds = list(live)
        while seeds:
            ends = []
            for number in seeds:
                for statement, _ in self._before[number]:
                    for callee in self._called[statement.number]:
                        end = self._end_of(callee)
                        if end not in live and self._shares(variable, callee.first):
                            live[end] = live[number]
                            ends.append(end)
            seeds = self._spread(live, ends, assigns, array)
        return live

    def _shares(self, variable: _Variable, start: int) -> bool:
        """Whether the procedure that starts there has the variable from its host."""
        owner = variable.scope if isinstance(variable, Entity) else variable[0]
        return owner in self.statements[start].scope.chain[1:]

    def _escapes(self, variable: _Variable, scope: Scope) -> bool:
        if not isinstance(variable, Entity):
            strict = any("none" in line.lower() for outer in scope.chain for line in outer.implicit)
            return strict or bool(self.names.unseen(scope))
        owner = variable.scope
        if not owner or owner.kind not in ("procedure", "program", "block"):
            return True
        returned = variable.name in (*owner.dummies, owner.result)
        return bool(_SHARING & variable.attributes) or (
            returned and "value" not in variable.attributes
        )

    def later_read(
        self, first: Statement, last: Statement, name: str, array: bool
    ) -> LaterRead | None:
        """For the nest from `first` to `last`. `name` may have components."""
        if not re.fullmatch(NAME, name):
            return LaterRead(None, False)
        variable = self._variable(first.scope, name)
        after = self._leaving(first) if first.end else self._onward(last)
        for certain in (True, False):
            key = variable, array, certain
            if key not in self._live:
                self._live[key] = self._solve(variable, name, array, certain)
            for number in after:
                if number in self._live[key]:
                    return LaterRead(self._live[key][number], certain)
        return LaterRead(None, False) if self._escapes(variable, first.scope) else None
