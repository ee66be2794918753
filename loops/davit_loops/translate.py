"""Translates one source."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from . import launch
from .liveness import Liveness
from .nest import Assignment, Marked, Nest
from .operands import Code
from .outline import Outline, Statement
from .routine import Routine
from .scopes import Scope
from .signatures import Signature
from .source import Form, Line, Refusal, Where
from .writer import Writer

_DIRECTIVE = re.compile(r"\s*[!c*]\$(omp|acc)\b", re.IGNORECASE)
_OF_LOOP = re.compile(_DIRECTIVE.pattern + r"\s*(end)?([\w\s]*?)(do|loop|simd)\b", re.IGNORECASE)
_EXCLUSIVE = re.compile(_DIRECTIVE.pattern + r"\s*(atomic|critical|ordered)", re.IGNORECASE)


class Translation:
    """It goes on after a refusal, so that one run shows them all."""

    def __init__(self, outline: Outline, lines: list[Line], form: Form) -> None:
        self.outline, self.names, self.lines, self.form = outline, outline.names, lines, form
        self.writer = Writer(lines, form)
        self.refusals: list[Refusal] = []
        self._routines: dict[Scope, Routine | None] = {}
        self._signed: dict[Signature, Routine] = {}
        self._guarded: set[tuple[str, str]] = set()
        nests: list[Marked] = []
        marked = list(outline.marked())
        for marker, first in marked:
            with self._attempt(first.where):
                kind = Nest if first.kind == "do" else Assignment
                nests.append(kind(outline, marker, first, self.sign))
        for scope in outline.units:
            with self._attempt(outline.statements[scope.first].where):
                if scope.is_marked:
                    self.sign(scope)
        liveness = Liveness(outline)
        built = {nest.first.number for nest in nests}
        for first in (first for _, first in marked if first.number not in built):
            liveness.refused.update(range(first.number, (first.end or first).number + 1))
        for nest in nests:
            for number in range(nest.first.number + 1, nest.last.number + 1):
                liveness.private[number] = nest.private
        wanted = [
            s for s, routine in self._signed.items() if routine.scope.parent is None or s.module
        ]
        for nest in nests:
            with self._attempt(nest.where):
                wanted += self._replace(nest, liveness)
        self._add_companions(wanted)

    @contextmanager
    def _attempt(self, where: Where) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self.refusals.append(refusal)
        except RecursionError:
            self.refusals.append(Refusal(where, "this is nested too deeply: split its expressions"))

    def sign(self, scope: Scope) -> Signature:
        if scope not in self._routines:
            self._routines[scope] = None
            try:
                made = Routine(self.outline, scope, self.sign)
            finally:
                del self._routines[scope]
            self._routines[scope] = self._signed[made.signature] = made
        routine = self._routines[scope]
        if not routine:
            where = self.outline.statements[scope.first].where
            raise Refusal(where, f"{scope.name} calls itself, which a kernel cannot: write a loop")
        return routine.signature

    def _check_alone(self, statement: Statement, offset: int) -> None:
        """Fails if it shares a line with the statement before (-1) or after it (1)."""
        at = statement.number + offset
        for other in self.outline.statements[at : at + 1]:
            earlier, later = (statement, other)[::offset]
            if earlier.source.last >= later.source.first:
                raise Refusal(statement.where, "give this statement a line of its own")

    def _check_routines(self, nest: Marked, called: list[Signature]) -> None:
        own = {self.names.entity(nest.scope, key): key for key in nest.own}
        stack, seen = list(called), set(called)
        while stack:
            routine = self._signed.get(stack.pop())
            for entity in routine.outer_variables() & own.keys() if routine else ():
                assert routine
                raise Refusal(
                    nest.where,
                    f"each iteration has its own {own[entity]}, which {routine.scope.name} reads "
                    "from outside: pass it as an argument",
                )
            inner = (
                launch.routines_in(*launch.expressions_of(routine.built.body)) if routine else []
            )
            stack += set(inner) - seen
            seen.update(inner)

    def _check_directives(self, first: Statement, last: Statement) -> None:
        for line in self.lines[first.source.first : last.source.last]:
            if found := _EXCLUSIVE.match(line.text):
                raise Refusal(
                    line.where,
                    f"a kernel does not keep to `{found[2].lower()}`, so its iterations would "
                    "race: use a reduction, or give each iteration its own element",
                )

    def _extent(self, nest: Marked) -> tuple[int, int]:
        """The lines that the launch stands for, with the loop's directives for other models."""
        start, end = nest.marker.source.first, nest.last.source.last + 1
        above = start
        while above and _DIRECTIVE.match(self.lines[above - 1].text):
            above -= 1
        for index in range(above, nest.first.source.first):
            found = _OF_LOOP.match(self.lines[index].text)
            if not found or found[2]:
                continue
            shares = (found[1] + found[3].strip() + found[4]).lower() == "ompdo"
            if shares and self.form.openmp:
                raise Refusal(
                    self.lines[index].where,
                    "every thread of the parallel region would launch the whole loop: remove the "
                    "region, or build this file without OpenMP",
                )
            start = min(start, index)
        after = _OF_LOOP.match(self.lines[end].text) if end < len(self.lines) else None
        return start, end + bool(after and after[2])

    def _replace(self, nest: Marked, liveness: Liveness) -> list[Signature]:
        """The original stays, but never runs: so the compiler checks it, in its own words."""
        self._check_alone(nest.last, 1)
        self._check_directives(nest.first, nest.last)
        codes, called = nest.translate(liveness)
        self._check_routines(nest, called)
        start, end = self._extent(nest)
        own, writer, where = nest.first.source.first, self.writer, nest.where
        if nest.first.label:
            line = writer.lines[own]
            label = re.match(r"[ \d]{1,5}" if self.form.fixed else r"\s*\d+", line.text)
            assert label
            line.text = " " * label.end() + line.text[label.end() :]
            writer.insert_label(start, nest.first.label, where)
        codes = launch.guards(nest.built, self.names, nest.scope, self._guarded) + codes
        if nest.built.portable:
            # It comes first: gfortran gives a block the implicit variables that it names first.
            writer.insert(start, [Code("if (.false.) then", where)], own)
            writer.insert(end, [Code("end if", nest.last.where), *codes], own)
        else:
            writer.insert(start, codes, own)
            for line in writer.lines[start:end]:
                line.kept = False
        return called

    def _add_companions(self, wanted: list[Signature]) -> None:
        done = set()
        while wanted:
            routine = self._signed.get(wanted.pop())
            if not routine or routine in done:
                continue
            done.add(routine)
            with self._attempt(routine.where):
                self._check_alone(routine.last, 1)
                self._check_directives(routine.first, routine.last)
                guards = launch.guards(routine.built, self.names, routine.scope, self._guarded)
                codes, called = routine.translate(guards)
                wanted += called
                self.writer.insert(routine.last.source.last + 1, codes, routine.first.source.first)
                host = routine.scope.parent
                if host and host.kind == "module":
                    contains = self.outline.statements[host.contains]
                    self._check_alone(contains, -1)
                    public = Code(f"public :: {routine.signature.companion}", contains.where)
                    self.writer.insert(contains.source.first, [public], routine.first.source.first)
