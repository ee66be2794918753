"""A marked loop or array assignment, and the block that launches it."""

import re
from collections import Counter
from collections.abc import Callable
from itertools import combinations

from . import flow, intrinsics, launch, tree, values
from .build import Builder
from .clauses import REDUCTIONS, Clauses
from .kernel import Kernel
from .liveness import Liveness
from .operands import LOOP, Code, Hint, Operands, c_int, not_an_array
from .outline import Outline, Statement
from .scopes import Scope
from .signatures import VERSION, Signature
from .source import Refusal
from .tree import Do, Expr, Range, Ref, Stmt
from .uses import Uses

_MOST_PARALLEL = 3
_NO_ITERATION = {"first": 1, "last": 0, "step": 1}


def _effective(body: list[Stmt]) -> list[Stmt]:
    return [statement for statement in body if not isinstance(statement, tree.Label)]


def _is_left(loop: Do) -> bool:
    """Whether a jump leads out of its body."""
    inside = list(tree.statements(loop.body))
    labels = {one.name for one in inside if isinstance(one, tree.Label)}
    return any(isinstance(one, tree.Goto) and one.label not in labels for one in inside)


class Marked:
    """What loops and assignments have in common."""

    def __init__(
        self,
        outline: Outline,
        marker: Statement,
        first: Statement,
        sign: Callable[[Scope], Signature],
    ) -> None:
        self.marker, self.first, self.names = marker, first, outline.names
        self.last = first.end or first
        self.scope, self.where = first.scope, first.where
        self._check_place()
        self.clauses = Clauses(marker.where)
        self.clauses.read(marker.text.removeprefix("loop"))
        builder = Builder(outline, first, self.last, sign)
        builder.built.body = builder.span(first.number, self.last.number + 1)
        self.built = builder.built
        for text in self.built.clauses:
            self.clauses.read(text, of_concurrent=True)
        self.operands = Operands(self.names, self.scope, self.built.locals)
        self.name = f"{re.sub('[$]', '_', self.scope.unit.name)[:48]}_line{self.where.line}"
        self.private: set[str] = set()
        self.own: set[str] = set()  # those, the indices and the reductions

    def _check_place(self) -> None:
        if self.scope.unit.is_marked:
            raise Refusal(self.where, "this loop is already inside a kernel: remove its marker")
        for outer in self.scope.chain:
            if (
                re.search("(?<!im)pure|simple|elemental", outer.prefix)
                and "impure" not in outer.prefix
            ):
                raise Refusal(
                    self.where,
                    f"a launch has side effects, so {outer.name} cannot be pure: remove that",
                )
        if self.last.closes and self.last.closes[-1] is not self.first:
            raise Refusal(
                self.last.where,
                "this ends the marked code and a loop around it: give each its own end",
            )

    def launch(
        self, part: launch.Part, before: list[Code], rank: int, after: list[Code]
    ) -> list[Code]:
        def code(*texts: str) -> list[Code]:
            return [Code(text, self.where) for text in texts]

        stream = f", {self.clauses.stream}" if self.clauses.stream else ""
        begin = f"davit_loop_begin({LOOP}, davit_site, {c_int(VERSION)}, {c_int(rank)}{stream})"
        handover = part.handover()
        return [
            *code("block"),
            *part.imports(self.scope),
            *code("type(davit_loop_site), save :: davit_site", f"type(davit_loop_call) :: {LOOP}"),
            *self.operands.declarations([]),
            *part.externals(),
            *before,
            Code(f"if ({begin}) then", self.marker.where),
            *handover,
            *part.calls(),
            *code(f"call davit_loop_run({LOOP})", "end if"),
            *after,
            *code("end block"),
        ]

    def translate(self, liveness: Liveness) -> tuple[list[Code], list[Signature]]:
        """The block, and the routines that it calls."""
        raise NotImplementedError


class Nest(Marked):
    def __init__(
        self,
        outline: Outline,
        marker: Statement,
        first: Statement,
        sign: Callable[[Scope], Signature],
    ) -> None:
        super().__init__(outline, marker, first, sign)
        self.uses = Uses(self.built, self.names.indirect)
        self.loops, self.body = self._parallel_loops()
        self.reductions = {ref.key: op for ref, op in self.clauses.reductions.items()}
        self._trace()
        while self._innermost_accumulates():
            self.loops.pop()
            self.body = self.loops[-1].body
            self._trace()
        self._sort_variables()
        self._check_flow()
        self._check_writes()

    def _trace(self) -> None:
        self.uses = Uses(self.built, self.names.indirect)
        self.indices = [loop.index.key for loop in self.loops]
        self.uses.trace(self.indices, self.body, {*self.clauses.private, *self.built.locals})
        refs = [*tree.find(Ref, *launch.expressions_of(self.body)), *self.clauses.private.values()]
        launch.note_ranks(self.uses, self.names, self.scope, refs + list(self.clauses.reductions))

    def _innermost_accumulates(self) -> bool:
        """As the loop over k does in c(i,j) = c(i,j) + a(i,k)*b(k,j), which makes it serial."""
        return not self.clauses.collapse and any(
            apart and self.indices[-1] not in apart
            for _, access, apart in self.uses.shared_writes(self.body)
            if access.key not in {*self.clauses.private, *self.built.locals}
        )

    def _chain(self) -> list[Do]:
        """The tightly nested loops that may run in parallel."""
        outermost = self.built.body[0]
        if not isinstance(outermost, Do):
            raise Refusal(
                self.where, "a marked loop needs an index and its bounds: count the iterations"
            )
        chain = [outermost]
        while len(inside := _effective(chain[-1].body)) == 1 and isinstance(inside[0], Do):
            inner = inside[0]
            if _is_left(inner) or not all(
                map(self.uses.is_steady, (inner.first, inner.last, inner.step))
            ):
                break
            chain.append(inner)
        return chain

    def _parallel_loops(self) -> tuple[list[Do], list[Stmt]]:
        chain, count = self._chain(), self.clauses.collapse
        if count and count > len(chain):
            raise Refusal(
                self.marker.where,
                f"only {len(chain)} of these loops can be parallel, as the next is not tightly "
                "nested, has bounds that change, or is left early: lower collapse",
            )
        if not count and len(chain) > _MOST_PARALLEL and all(loop.concurrent for loop in chain):
            # All are independent, so the slowest in memory become the serial ones.
            body = chain[-1].body
            self.uses.trace([loop.index.key for loop in chain], body, set())
            order = self._by_speed(chain, body)
            chain = order[:_MOST_PARALLEL][::-1] + order[_MOST_PARALLEL:]
            for loop in reversed(chain):
                loop.body, body = body, [loop]
            self.uses.written.clear()
        chain = chain[: count or _MOST_PARALLEL]
        return chain, chain[-1].body

    def _by_speed(self, loops: list[Do], body: list[Stmt]) -> list[Do]:
        """With the index first that most subscripts have nearest to the front."""
        wins: Counter[str] = Counter()
        for ref in tree.find(Ref, *launch.expressions_of(body)):
            access = self.uses.access(ref, self.where)
            if access.key in self.clauses.private or access.key in self.built.locals:
                continue
            sources = [self.uses.sources(subscript) for subscript in access.subscripts or ()]
            for earlier, later in combinations(sources, 2):
                wins.update(index for index in earlier - later for _ in later - earlier)
                wins.subtract(index for index in later - earlier for _ in earlier - later)
        return sorted(loops, key=lambda loop: wins[loop.index.key])[::-1]  # or else the innermost

    def _sort_variables(self) -> None:
        uses = self.uses
        for key in self.reductions:
            if uses.ranks.get(key):
                raise Refusal(self.marker.where, f"{key} is an array: reduce into scalars")
            uses.ranks[key] = 0
        for key, where in uses.written.items():
            local = self.built.locals.get(key)
            if key in self.indices:
                raise Refusal(
                    where, f"{key} is the index of a parallel loop: assign another variable"
                )
            if local and local.is_constant:
                raise Refusal(
                    where, f"{local.entity.name} is saved: assign its first value instead"
                )
            if key not in self.clauses.private and not uses.ranks.setdefault(key, 0):
                self.private.add(key)
        uses.ranks.update(dict.fromkeys(self.indices, 0))
        self.private |= {name for name, local in self.built.locals.items() if not local.is_constant}
        self.private = (self.private | set(self.clauses.private)) - {
            *self.indices,
            *self.reductions,
        }
        self.own = {*self.private, *self.indices, *self.reductions}
        for local in self.built.locals.values():
            for name in re.findall(r"[a-z]\w*", local.dims):
                if not uses.is_steady(Ref.to(name)):
                    raise Refusal(
                        local.where, f"the bounds of {local.entity.name} change: fix them"
                    )

    def _check_flow(self) -> None:
        for variable, operator in self.clauses.reductions.items():
            flow.check_reduction(self.body, variable, operator)
        outer = self.private - set(self.built.locals)
        scalars = {key for key in outer if self.uses.ranks.get(key) == 0}
        early = flow.Flow(self.body, scalars, outer - scalars).early
        if carried := [key for key, read in early.items() if read.certain]:
            raise Refusal(
                early[carried[0]].where,
                f"{carried[0]} carries a value from one iteration to the next, as it is read "
                "before it is assigned: assign it first, or say "
                f"reduction(op: {', '.join(carried)})",
            )
        if unsure := [key for key in early if key not in self.clauses.private]:
            raise Refusal(
                early[unsure[0]].where,
                f"{unsure[0]} may carry a value from one iteration to the next: assign it on every "
                f"path before it is read, or if it always is, say private({', '.join(unsure)})",
            )

    def _check_writes(self) -> None:
        shared = [
            (where, access.key, [index for index in self.indices if index not in apart])
            for where, access, apart in self.uses.shared_writes(self.body)
            if access.key not in self.private
        ]
        if scratch := {key: where for where, key, same in shared[::-1] if same == self.indices}:
            key, where = list(scratch.items())[-1]
            raise Refusal(
                where,
                f"all iterations write the same elements of {key}: for scratch space, say "
                f"private({', '.join(reversed(scratch))}); for a total, reduce into a scalar",
            )
        for where, key, same in shared:
            if same:
                local = self.built.locals.get(same[0])
                raise Refusal(
                    where,
                    f"all iterations over {local.entity.name if local else same[0]} write the same "
                    f"elements of {key}: keep that loop serial, with collapse() if it is an inner "
                    "one, and else by marking the loop inside it",
                )

    def _check_later_reads(self, liveness: Liveness) -> None:
        for key in sorted(self.private - set(self.built.locals)):
            read = liveness.later_read(self.first, self.last, key, self.uses.ranks.get(key) != 0)
            if key not in self.uses.written or not read:
                continue
            where = self.uses.written[key]
            if read.certain:
                raise Refusal(
                    where,
                    f"each iteration has its own {key}, but the last value is read after the loop, "
                    f"at {read.where}: use a reduction, store it in an array, or assign it again",
                )
            if key not in self.clauses.private:
                raise Refusal(
                    where,
                    f"each iteration has its own {key}, but the last value may be read after the "
                    f"loop{f', at {read.where}' if read.where else ''}: list it in private({key}) "
                    "if it is not, and else use a reduction or an array",
                )

    def _role(self, key: str) -> str:
        if key in self.reductions:
            return REDUCTIONS[self.reductions[key]]
        if key in self.indices:
            return "TYPE"
        if key in self.private:
            return "PRIVATE"
        return launch.shared_role(key, self.uses, self.names, self.scope)

    def _bounds(self, order: list[Do]) -> list[Code]:
        """As in Fortran, those of an inner loop are evaluated only if the outer ones run."""
        codes = [Code(f"{LOOP}%{x} = {n}", self.where) for x, n in _NO_ITERATION.items()]
        for loop in self.loops:
            first, last, step = (f"{LOOP}%{x}({order.index(loop) + 1})" for x in _NO_ITERATION)
            lines = [f"{first} = {loop.first}", f"{last} = {loop.last}", f"{step} = {loop.step}"]
            if loop is not self.loops[-1]:
                lines.append(
                    f"if ({first} == {last} .or. ({first} < {last} .eqv. {step} >= 0)) then"
                )
            codes += [Code(line, loop.where) for line in lines]
        return codes + [Code("end if", self.where) for _ in self.loops[1:]]

    def _last_indices(self, order: list[Do], liveness: Liveness) -> list[Code]:
        """An index that is read later gets the value that the loop would have left."""
        lines, entered = [], list[str]()
        for loop in self.loops:
            first, last, step = (
                f"{LOOP}%{x}({order.index(loop) + 1})" for x in ("first", "last", "step")
            )
            trips, index = f"({last} - {first} + {step})/{step}", loop.index.key
            if not loop.concurrent and liveness.later_read(self.first, self.last, index, False):
                guard = f"if ({' .and. '.join(entered)}) " if entered else ""
                lines.append(f"{guard}{index} = int({first}, kind({index}))")
                guard = " .and. ".join([*entered, f"{trips} > 0"])
                lines.append(f"if ({guard}) {index} = int({first} + {trips}*{step}, kind({index}))")
            entered.append(f"{trips} > 0")
        around = ["block", "intrinsic :: int, kind", *lines, "end block"]
        return [Code(line, self.where) for line in around if lines]

    def translate(self, liveness: Liveness) -> tuple[list[Code], list[Signature]]:
        self._check_later_reads(liveness)
        order = self._by_speed(self.loops, self.body)
        kernel = Kernel(self.where, self.uses, self.operands, self._role)
        kernel.wide = set(self.indices)
        kernel.whole_sums = {key for key, operator in self.reductions.items() if operator == "+"}
        with kernel.output.braces():
            kernel.output.add("F_OPERANDS")
            for axis, loop in enumerate(order):
                step = abs(tree.constant(loop.step) or 0) or f"F_in->step[{axis}]"
                value = f"F_I{axis}" if step == 1 else f"F_STEPPED({axis}, {step})"
                index = kernel.element(loop.index)
                kernel.output.add(f"F_INDEX({index}, {value});")
            kernel.body(self.body)
            kernel.output.add("F_RESULTS")
        for name, local in self.built.locals.items():  # so that the compiler sees them used
            if not local.is_constant:
                kernel.operand(self.uses.access(Ref.to(name), local.where), False)
        routines = launch.routines_in(*launch.expressions_of(self.body))
        part = launch.Part(self.name, self.where, kernel.output.lines, self.operands, routines)
        after = self._last_indices(order, liveness)
        return self.launch(part, self._bounds(order), len(order), after), routines


class Assignment(Marked):
    """Each designator is passed as it is written, so the library knows every shape and overlap."""

    def _leaf(self, expr: Expr) -> str:
        inquiry = isinstance(expr, tree.Intrinsic) and not intrinsics.reads_arguments(expr)
        if inquiry or values.is_host_inquiry(expr):
            return self.values.on_host(expr)
        if not isinstance(expr, Ref):
            raise Refusal(
                self.where,
                f"a marked assignment goes element by element, and {expr} does not: write a loop",
            )
        return self._operand(expr, "READ")

    def _operand(self, ref: Ref, role: str) -> str:
        head = self.names.entity(self.scope, ref.head)
        for count, part in enumerate(ref.parts[:-1], 1):
            own = head and head.is_polymorphic_array
            classy = own if part is ref.parts[0] else part.name in self.names.polymorphic
            if classy and (part.args is None or any(isinstance(a, Range) for a in part.args)):
                raise Refusal(
                    self.where,
                    f"compilers misplace the components of a polymorphic array, as in {ref}: "
                    "put this in a procedure that declares the array with type()",
                )
            seen = part.name in self.names.indirect if count > 1 else head and head.rank is not None
            if not seen:
                whole = Ref(ref.parts[:count])
                why = f"{whole} may be a polymorphic array, which compilers misplace: write a loop"
                check = f"{LOOP}%step(1:0) = shape({whole})"  # compiles only for a scalar
                self.operands.checks.append(Code(check, self.where, Hint("(?i)shape", why)))
        # A vector subscript or a function would have the host read the arrays.
        subscripts = [arg for part in ref.parts for arg in part.children]
        for subscript in subscripts:
            if not isinstance(subscript, Range) and tree.constant(subscript) is None:
                why = f"a marked assignment has no vector subscripts or unmarked functions: {ref}"
                hint = Hint("(?i)rank", why)
                self.operands.checks.append(Code(f"{LOOP}%step(1) = {subscript}", self.where, hint))
        if ref.args and not any(isinstance(subscript, Range) for subscript in subscripts):
            check = f"{LOOP}%step(1) = lbound({ref.key}, 1)"
            self.operands.checks.append(Code(check, self.where, not_an_array(ref.key)))
        return self.operands.add(str(ref), role, "whole", self.where).name + "HERE"

    def translate(self, liveness: Liveness) -> tuple[list[Code], list[Signature]]:
        statement, clauses = self.built.body[0], self.clauses
        assert isinstance(statement, tree.Assign)
        if clauses.collapse or clauses.private or clauses.reductions:
            raise Refusal(self.marker.where, "a marked assignment takes no clause but stream")
        target = statement.target
        whole = target.of if isinstance(target, tree.Half) else target
        entity = self.names.entity(self.scope, whole.head)
        section = any(tree.find(Range, whole)) or not any(part.args for part in whole.parts[-1:])
        if not section or (len(whole.parts) == 1 and entity and entity.rank == 0):
            raise Refusal(
                self.where, f"{target} is a scalar: mark a loop, or an assignment of arrays"
            )
        output = values.Output(self.where)
        self.values = values.Values(output, self.operands)
        to = self._operand(whole, "WRITE")
        if isinstance(target, tree.Half):
            to = f"F_PART({to}, {int(target.name == 'im')})"
        value = self.values.scalar(statement.value, self._leaf)
        guard = f"if ({self.values.scalar(statement.mask, self._leaf)}) " if statement.mask else ""
        with output.braces():
            output.add("F_OPERANDS")
            output.add(f"{guard}F_SET({to}, {value});")
        routines = launch.routines_in(*statement.expressions())
        part = launch.Part(self.name, self.where, output.lines, self.operands, routines)
        return self.launch(part, [], 0, []), routines
