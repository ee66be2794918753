"""The body of a nest or a routine, in C."""

from collections.abc import Callable
from itertools import combinations

from . import arrays, intrinsics, tree, values
from .arrays import Array
from .operands import Operand, Operands
from .source import Where
from .tree import Expr, Half, Intrinsic, Operation, Range, Ref, Stmt
from .uses import Access, Uses, reads
from .values import Output, Values

_SECTION_RANK = 7  # as in davit/kernel/fortran.h


class Kernel:
    """`role` gives the role of a variable from its key."""

    def __init__(
        self, where: Where, uses: Uses, operands: Operands, role: Callable[[str], str]
    ) -> None:
        self.output = Output(where)
        self.uses, self.operands, self.role = uses, operands, role
        self.values = Values(self.output, operands)
        self.folds = arrays.Folds(self.values, self.array)
        self.wide: set[str] = set()  # the parallel indices, which subscripts take in 64 bits
        self.pointers: set[str] = set()  # scalar dummies that are passed by address
        self.counters: dict[str, str] = {}  # of implied loops
        self.whole_sums: set[str] = set()
        self.targets = {one.label for one in uses.all if isinstance(one, tree.Goto)}

    # Variables.

    def operand(self, access: Access, scalar: bool) -> Operand:
        key, rank = access.key, self.uses.ranks.get(access.key)
        if scalar and rank and not access.subscripts:
            raise self.output.refuse(
                f"{key} is an array where a kernel needs a scalar: give it subscripts, in a loop"
            )
        if access.subscripts and rank != len(access.subscripts):
            raise self.output.refuse(f"{key} has rank {rank}: give it as many subscripts")
        operand = self.operands.add(key, self.role(key), "whole", self.output.where)
        if operand.role == "TYPE" and rank:  # a dummy array
            return operand
        if rank or scalar or rank == 0:
            operand.form = "array" if rank else "scalar"
        operand.rank, operand.access = rank or 0, operand.access or access
        if (operand.access.selector is None) != (access.selector is None):
            raise self.output.refuse(f"select {key} in one way throughout the loop")
        return operand

    def variable(self, access: Access, scalar: bool) -> str:
        operand = self.operand(access, scalar)
        if not access.selector:
            return f"(*{operand.name})" if access.key in self.pointers else operand.name
        if not operand.rank:
            raise self.output.refuse(f"give {access.key} its subscripts, such as (:)")
        index, name = self.index(access.selector), self.output.fresh("Member")
        self.output.add(
            f'F_MEMBER({name}, {operand.name}, "{operand.label}", {operand.rank}, {index});'
        )
        return name

    def element(self, ref: Ref | Half) -> str:
        if isinstance(ref, Half):
            return f"F_PART({self.element(ref.of)}, {int(ref.name == 'im')})"
        if ref.key in self.counters:
            return self.counters[ref.key]
        access = self.uses.access(ref, self.output.where)
        name = self.variable(access, True)
        if not access.subscripts:
            return name
        return f"F_AT({name}, {', '.join(map(self.index, access.subscripts))})"

    def index(self, expr: Expr) -> str:
        match expr:
            case Range():
                raise self.output.refuse("a kernel needs a scalar here, and not a section")
            case tree.Literal("integer", digits, ""):
                return str(int(digits))
            case Ref() if str(expr) in self.wide:
                return self.element(expr) + "W"
            case Operation("+" | "-" | "*" | "()", operands):
                return self.values.apply(expr, [self.index(operand) for operand in operands])
        return self.scalar(expr)

    # Scalars.

    def scalar(self, expr: Expr) -> str:
        return self.values.scalar(expr, self._leaf)

    def _leaf(self, expr: Expr) -> str:
        if values.is_host_inquiry(expr):
            if not self.uses.is_steady(expr):
                raise self.output.refuse(
                    f"only the host can evaluate {expr}, so it must be the same in all iterations"
                )
            return self.values.on_host(expr)
        match expr:
            case Ref():
                return self.element(expr)
            case tree.Held(name):
                return name
            case tree.Invoke(_, routine) if routine.result_rank == 0:
                return self.invoke(expr)
            case Intrinsic(name) if name in intrinsics.BOUNDS:
                return self._bound(expr)
            case Intrinsic():
                return self.folds.translate(expr).at([])
        raise self.output.refuse(f"a kernel needs a scalar here, and {expr} is none")

    def _bound(self, call: Intrinsic) -> str:
        subject, dim = call.args[0].value, call.get("dim")
        if not dim and call.name != "size":
            raise self.output.refuse(f"give {call.name} its dim")
        passed = isinstance(subject, Ref) and subject.key in self.uses.subscripted
        if not passed and self.uses.is_steady(call):
            return self.values.on_host(call)
        array = self.array(subject)
        lowers = array.lowers or ["1"] * len(array.extents)
        choices = {
            "size": array.extents,
            "lbound": [f"({n} ? {low} : 1)" for low, n in zip(lowers, array.extents, strict=True)],
            "ubound": [
                f"({n} ? {low} + {n} - 1 : 0)" for low, n in zip(lowers, array.extents, strict=True)
            ],
        }[call.name]
        value, axis = array.size, tree.constant(dim)
        if axis and 0 < axis <= len(choices):
            value = choices[axis - 1]
        elif dim:
            which = self.output.let(self.scalar(dim))
            value = (
                "(" + "".join(f"{which} == {k + 1} ? {c} : " for k, c in enumerate(choices)) + "0)"
            )
        return f"(({self.values.type_of(intrinsics.result_type(call))}){value})"

    def invoke(self, call: tree.Invoke) -> str:
        actuals = ["F_ACTUALS"]
        for dummy, arg in zip(call.routine.dummies, call.args, strict=True):
            if dummy.rank:
                actuals.append(self._actual(arg, dummy.rank))
            elif dummy.writes and isinstance(arg, Ref):
                actuals.append(f"(void *)&{self.element(arg)}")
            else:
                actuals.append(self.scalar(arg))
        return f"{call.routine.companion}({', '.join(actuals)})"

    def _actual(self, arg: Expr, rank: int) -> str:
        subscripts = (
            self.uses.access(arg, self.output.where).subscripts if isinstance(arg, Ref) else None
        )
        if (
            isinstance(arg, Ref)
            and subscripts
            and not any(isinstance(s, Range) for s in subscripts)
        ):
            first = self.element(arg)  # where the dummy starts
            array = Array("1", ["0"], lambda _: first, first, [f"(davit_index)sizeof {first}"])
        else:
            array = self.array(arg)
        if not array.strides:
            count = len(arg.items) if isinstance(arg, tree.Constructor) else 0
            simple = count and not any(tree.find(tree.Implied, arg))
            array = arrays.put_aside(self.output, array, room=str(count) if simple else "")
        if max(len(array.extents), rank) > _SECTION_RANK:
            raise self.output.refuse(f"a routine takes arrays of rank {_SECTION_RANK} at most")
        extents = [*array.extents, *"1" * _SECTION_RANK][:_SECTION_RANK]
        name, first = self.output.fresh("T"), array.at([])
        address = f"(void *)&{first}"
        if array.extents != ["0"]:  # an empty section has no first element
            address = f"{array.size} ? {address} : (void *)0"
        self.output.add(
            f"const F_section {name} = {{{address}, sizeof {first}, "
            f"{{{', '.join(extents)}}}, {{{', '.join(array.strides or ())}}}}};"
        )
        return name

    # Arrays.

    def array(self, expr: Expr) -> Array:
        """What is scalar in it is evaluated at once, and so before any element is stored."""
        operands = values.operands_of(expr)
        if operands is not None:
            parts = [self.array(operand) for operand in operands]
            self._require_one_rank(parts, expr)
            return Array(
                *arrays.common_shape(parts),
                lambda at: self.values.apply(expr, [part.at(at) for part in parts]),
                self.values.apply(expr, [part.sample for part in parts]),
            )
        match expr:
            case Ref() if expr.key not in self.counters:
                return self.section(expr)
            case tree.Constructor():
                return self._constructor(expr)
            case tree.Invoke(_, routine) if routine.result_rank:
                name = self.output.let(self.invoke(expr))
                extents = [f"{name}.extent[{k}]" for k in range(routine.result_rank)]
                return arrays.dense(f"{name}.data", str(routine.result_rank), extents)
            case Intrinsic(name) if name in intrinsics.FOLDS:
                return self.folds.translate(expr)
        return arrays.uniform(self.output.let(self.scalar(expr)))

    def _require_one_rank(self, parts: list[Array], expr: Expr) -> None:
        """Other ranks compile only where an interface gives the operator another meaning."""
        why = "an operator of your own is applied to arrays of different ranks: call a routine"
        for one, other in combinations([part.rank for part in parts if part.extents], 2):
            if one.isdigit() and other.isdigit() and one != other:
                raise self.output.refuse(f"in {expr}, {why}")
            if one != other:
                self.output.add(f'F_REQUIRE(!{one} || !{other} || {one} == {other}, "{why}");')

    def section(self, ref: Ref) -> Array:
        access = self.uses.access(ref, self.output.where)
        rank = self.uses.ranks.get(access.key)
        subscripts = access.subscripts or (Range(None, None, None),) * (rank or 0)
        if rank is not None and not any(isinstance(one, Range) for one in subscripts):
            return arrays.uniform(self.output.let(self.element(ref)))
        name = self.variable(access, False)
        if rank is None:
            return _of_any_rank(name)
        starts, steps, extents, strides = [], [], [], []
        for axis, subscript in enumerate(subscripts):
            if not isinstance(subscript, Range):
                starts.append(self.output.let(self.index(subscript)))
                steps.append("")
                continue
            start, step, extent = self._range(name, axis, subscript)
            starts.append(start)
            steps.append(step)
            extents.append(extent)
            strides.append(f"F_STRIDE({name}, {axis}) * {step}")

        def element(at: list[str]) -> str:
            counters = iter(at)
            indices = [
                f"{start} + {next(counters)}{'' if step == '1' else ' * ' + step}"
                if step
                else start
                for start, step in zip(starts, steps, strict=True)
            ]
            return f"F_AT({name}, {', '.join(indices)})"

        lowers = None if access.subscripts else starts
        return Array(str(len(extents)), extents, element, f"{name}[0]", strides, lowers)

    def _range(self, name: str, axis: int, range_: Range) -> tuple[str, str, str]:
        lower, extent = f"F_LOWER({name}, {axis})", f"F_EXTENT({name}, {axis})"
        if range_ == Range(None, None, None):
            return lower, "1", extent
        start, last, step = (
            self.output.let(self.index(bound)) if bound else default
            for bound, default in (
                (range_.first, lower),
                (range_.last, f"{lower} + {extent} - 1"),
                (range_.step, "1"),
            )
        )
        return start, step, self.output.let(f"F_TRIPS({start}, {last}, {step})")

    def _constructor(self, expr: tree.Constructor) -> Array:
        type_ = self.values.type_of(expr.type) if expr.type else ""
        match expr.items:
            case (tree.Implied((item,), index, (first, last, *more)),):
                start, step = (
                    self.output.let(self.index(x)) for x in (first, *more, tree.integer(1))[:2]
                )
                count = self.output.let(f"F_TRIPS({start}, {self.index(last)}, {step})")
                own = self.operands.add(index, "TYPE", "scalar", self.output.where).name

                def element(at: list[str]) -> str:
                    self.counters[index] = f"(({own}T)({start} + {at[0]} * {step}))"
                    value = self.scalar(item)
                    return f"F_AS({type_}, {value})" if type_ else value

                if any(call.name in intrinsics.FOLDS for call in tree.find(Intrinsic, item)):
                    raise self.output.refuse("write this implied loop as a do loop")
                return Array("1", [count], element, element(["0"]))
            case ():
                raise self.output.refuse("a kernel has no empty array constructor")
        items = [self.scalar(item) for item in expr.items]
        name, type_ = self.output.fresh("T"), type_ or f"F_TYPE({items[0]})"
        self.output.add(f"typedef {type_} {name}T;")
        listed = ", ".join(f"F_AS({name}T, {item})" for item in items)
        self.output.add(f"const {name}T {name}[] = {{{listed}}};")
        array = arrays.dense(name, "1", [str(len(items))])
        array.strides = None
        return array

    # Statements.

    def body(self, body: list[Stmt]) -> None:
        for statement in body:
            self.output.where = statement.where
            match statement:
                case tree.Label(_, name) if name in self.targets:
                    self.output.add(f"{name}:;")
                case tree.Label():
                    pass
                case tree.Goto(_, label):
                    self.output.add(f"goto {label};")
                case tree.Let(_, name, value):
                    self.output.add(f"const auto {name} DAVIT__UNUSED = {self.scalar(value)};")
                case _ if self._is_plain(statement):
                    self._statement(statement)
                case _:
                    with self.output.braces():  # no goto may pass a declaration
                        self._statement(statement)

    def _is_array(self, target: Ref | Half) -> bool:
        access = self.uses.access(
            target.of if isinstance(target, Half) else target, self.output.where
        )
        if access.subscripts:
            return any(isinstance(subscript, Range) for subscript in access.subscripts)
        return self.uses.ranks.get(access.key) != 0

    def _is_plain(self, statement: Stmt) -> bool:
        """Whether its C is one statement that declares nothing."""
        if isinstance(statement, tree.Do) or (
            isinstance(statement, tree.Assign) and self._is_array(statement.target)
        ):
            return False
        return not any(
            (isinstance(expr, Intrinsic) and expr.name in {**intrinsics.FOLDS, **intrinsics.BOUNDS})
            or (isinstance(expr, tree.Invoke) and any(d.rank for d in expr.routine.dummies))
            or (isinstance(expr, Ref) and self.uses.access(expr, statement.where).selector)
            for expr in tree.find(Expr, *statement.expressions())
        )

    def _statement(self, statement: Stmt) -> None:
        output = self.output
        match statement:
            case tree.Assign(_, target, _, mask) if mask or self._is_array(target):
                self._assign_array(statement)
            case tree.Assign(_, target, value):
                text = self.scalar(value)
                if str(target) in self.whole_sums:
                    name = self.element(target)
                    output.add(
                        f"static_assert(!F_IS_INTEGER({name}) || F_IS_INTEGER({text}), "
                        '"a real is added to an integer sum: convert it first");'
                    )
                output.add(f"F_SET({self.element(target)}, {text});")
            case tree.Call(_, call):
                output.add(f"{self.invoke(call)};")
            case tree.If(_, condition, then, otherwise):
                with output.braces(f"if ({self.scalar(condition)})"):
                    self.body(then)
                if otherwise:
                    with output.braces("else"):
                        self.body(otherwise)
            case tree.Do():
                self._do(statement)
            case tree.While(_, condition, body):
                with output.braces("for (;;)"):
                    if condition:
                        with output.braces():
                            output.add(f"if (!{self.scalar(condition)}) break;")
                    self.body(body)
            case tree.Group(_, body):
                with output.braces():
                    self.body(body)

    def _do(self, loop: tree.Do) -> None:
        """The bounds are evaluated once, and the index ends one step past the last."""
        output = self.output
        first, last, step = (self.index(bound) for bound in (loop.first, loop.last, loop.step))
        first = output.let(first)
        index, count, by = self.element(loop.index), output.fresh("Count"), output.fresh("Step")
        output.add(f"const davit_index {by} = DAVIT__INTEGER({step});")
        output.add(f"davit_index {count} = F_TRIPS({first}, {last}, {by});")
        advance = f"{count}--, F_SET({index}, {index} + (F_TYPE({index})){by})"
        with output.braces(f"for (F_SET({index}, {first}); {count} > 0; {advance})"):
            self.body(loop.body)

    def _overlaps(self, statement: tree.Assign, target: Ref) -> bool:
        """Whether an element may be stored before it is read for another."""

        def ranges(ref: Ref) -> list[Expr | None]:
            access = self.uses.access(ref, statement.where)
            whole = (Range(None, None, None),) * self.uses.ranks.get(access.key, 0)
            return [one if isinstance(one, Range) else None for one in access.subscripts or whole]

        key = self.uses.access(target, statement.where).key
        refs = [read.of if isinstance(read, Half) else read for read in reads(statement)]
        same = [ref for ref in refs if self.uses.access(ref, statement.where).key == key]
        moved = [
            expr
            for expr in tree.find(Expr, *statement.expressions())
            if isinstance(expr, tree.Implied)
            or (isinstance(expr, Intrinsic) and expr.name in ("matmul", "transpose"))
            or (isinstance(expr, Intrinsic) and expr.name in intrinsics.FOLDS and expr.get("dim"))
        ]
        calls = tree.find(tree.Invoke, *statement.expressions())
        if self.role(key).startswith("WRITE") and any(
            call.routine.sees_arrays and values.operands_of(call) for call in calls
        ):
            return True
        return any(ref in same for ref in tree.find(Ref, *moved)) or any(
            any(ranges(ref)) and ranges(ref) != ranges(target) for ref in same
        )

    def _assign_array(self, statement: tree.Assign) -> None:
        output, target = self.output, statement.target
        if isinstance(target, Half) or not self._is_array(target):
            raise output.refuse(f"cannot assign to {target} like this: write a loop")
        to, value = self.section(target), self.array(statement.value)
        self._require_one_rank([to, value], statement.value)
        mask = self.array(statement.mask) if statement.mask else None
        if target.args is None and target.head not in self.uses.locals and value.extents:
            same = " && ".join(f"{n} == {value.extent(k)}" for k, n in enumerate(to.extents))
            output.add(
                f'F_REQUIRE({value.rank} == 0 || ({same or 1}), "{target.parts[-1].name} is '
                "assigned another shape, and a kernel does not allocate it anew: assign a "
                'section");'
            )
        if self._overlaps(statement, target):
            access = self.uses.access(target, statement.where)
            operand = self.operand(access, False)
            room = f"{operand.name}COUNT" if operand.role == "PRIVATE" else ""
            value = Array(to.rank, to.extents, value.at, value.sample)
            mask = mask and arrays.put_aside(output, mask, room=room)
            value = arrays.put_aside(output, value, mask, room)
        with arrays.loops(output, to.extents) as at:
            if mask:
                output.add(f"if (!{mask.at(at)}) continue;")
            output.add(f"F_SET({to.at(at)}, {value.at(at)});")


def _of_any_rank(name: str) -> Array:
    def each(field: str, other: int) -> list[str]:
        return [f"{name}AXIS({k}, {field}, {other})" for k in range(arrays.UNKNOWN_RANK)]

    def element(at: list[str]) -> str:
        return f"F_ANY({name}, {', '.join(at)})"

    sample = element(["0"] * arrays.UNKNOWN_RANK)
    return Array(
        f"{name}RANK", each("extent", 1), element, sample, each("stride", 0), each("lower", 1)
    )
