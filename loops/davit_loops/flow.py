"""What one iteration, or one call, may read before it has assigned it."""

from collections.abc import Iterator
from dataclasses import dataclass

from . import tree, uses
from .source import Refusal, Where
from .tree import Expr, Half, Intrinsic, Literal, Operation, Ref, Stmt

# What is surely assigned: a name, and a condition under which it is, or None for always.
_Facts = frozenset[tuple[str, Expr | None]]


@dataclass(frozen=True)
class EarlyRead:
    where: Where
    certain: bool  # no assignment comes before it on any path


class Flow:
    """Of an array it is only asked whether any element may have been assigned."""

    def __init__(self, body: list[Stmt], scalars: set[str], arrays: set[str]) -> None:
        self.scalars, self.arrays = scalars, arrays
        self.labels: dict[str, _Facts] = {}
        for _ in range(2):  # the second round knows the gotos that lead backwards
            self.early: dict[str, EarlyRead] = {}
            self.maybe: set[str] = set()
            end = self._body(body, frozenset())
        self.assigned = {name for name, condition in end or () if condition is None}

    def _body(self, body: list[Stmt], facts: _Facts | None) -> _Facts | None:
        """None stands for a place that is not reached."""
        for statement in body:
            if isinstance(statement, tree.Label):
                facts = _meet(facts, self.labels.get(statement.name))
            elif facts is not None:
                facts = self._statement(statement, facts)
        return facts

    def _effects(self, statement: Stmt, facts: _Facts) -> _Facts:
        own = {implied.index for implied in tree.find(tree.Implied, *statement.expressions())}
        for read in uses.reads(statement):
            key = (read.of if isinstance(read, Half) else read).key
            known = (key, None) in facts or (str(read), None) in facts or key in own
            if (key in self.scalars and not known) or (
                key in self.arrays and key not in self.maybe
            ):
                self.early.setdefault(key, EarlyRead(statement.where, key not in self.maybe))
        for write in uses.writes(statement):
            key = write.target.key
            self.maybe.add(key)
            facts -= {fact for fact in facts if _depends(fact[1], write.target)}
            if write.certain:
                facts |= {(f"{key}%{write.half}" if write.half else key, None)}
            if {(f"{key}%re", None), (f"{key}%im", None)} <= facts:
                facts |= {(key, None)}
        return facts

    def _statement(self, statement: Stmt, facts: _Facts) -> _Facts | None:
        facts = self._effects(statement, facts)
        match statement:
            case tree.Goto(_, label):
                self.labels[label] = facts & self.labels.get(label, facts)
                return None
            case tree.Group(_, body):
                return self._body(body, facts)
            case tree.If():
                return self._branches(statement, facts)
            case tree.Do(_, _, first, last, step, body):
                after = self._loop(body, facts)
                low, high, by = (tree.constant(bound) for bound in (first, last, step))
                runs = low is not None and high is not None and by and (high - low) * by >= 0
                return after if runs else _meet(facts, after)
            case tree.While(_, condition, body):
                after = self._loop(body, facts)
                return _meet(facts, after) if condition else None
        return facts

    def _loop(self, body: list[Stmt], facts: _Facts) -> _Facts | None:
        targets = [write.target for one in tree.statements(body) for write in uses.writes(one)]
        kept = frozenset(f for f in facts if not any(_depends(f[1], one) for one in targets))
        self.maybe.update(target.key for target in targets if target.key in self.arrays)
        return self._body(body, kept)

    def _branches(self, statement: tree.If, facts: _Facts) -> _Facts | None:
        condition = statement.condition
        implied = {(name, None) for name, under in facts if under == condition}
        then = self._body(statement.then, facts | implied)
        both = _meet(then, self._body(statement.otherwise, facts))
        inside = tree.statements([statement])
        if then is None or both is None or any(tree.find(tree.Invoke, condition)):
            return both
        if any(_depends(condition, write.target) for one in inside for write in uses.writes(one)):
            return both
        return both | {(name, condition) for name, under in then - both if under is None}


def _meet(a: _Facts | None, b: _Facts | None) -> _Facts | None:
    return b if a is None else a if b is None else a & b


def _depends(condition: Expr | None, target: Ref) -> bool:
    return bool(condition and any(ref.head == target.head for ref in tree.find(Ref, condition)))


def _bare(expr: Expr) -> Expr:
    while isinstance(expr, Operation) and expr.operator == "()":
        expr = expr.operands[0]
    return expr


def _terms(expr: Expr, operator: str) -> Iterator[Expr]:
    """What `operator` combines. A term that is subtracted is left out."""
    match expr := _bare(expr):
        case Operation("-", (left, _)) if operator == "+":
            yield from _terms(left, operator)
        case Operation(found, operands) if found == operator:
            for operand in operands:
                yield from _terms(operand, operator)
        case Intrinsic(name, args) if name == operator:
            for arg in args:
                yield from _terms(arg.value, operator)
        case _:
            yield expr


def _mentions(variable: Ref, *exprs: Expr) -> int:
    refs = (read.of if isinstance(read, Half) else read for read in uses.read_by(*exprs))
    return sum(ref.key == variable.key for ref in refs)


def _keeps_extreme(statement: Stmt, variable: Ref, operator: str) -> bool:
    """if (x > m) m = x, and its kin."""
    match statement:
        case tree.If(_, condition, [tree.Assign(_, target, value, None)], []) if target == variable:
            upward = {"max": (">", ">="), "min": ("<", "<=")}.get(operator, ())
            downward = {"max": ("<", "<="), "min": (">", ">=")}.get(operator, ())
            test = _bare(condition)
            if not isinstance(test, Operation) or _mentions(variable, value):
                return False
            sides = tuple(map(_bare, test.operands))
            return (test.operator in upward and sides == (_bare(value), variable)) or (
                test.operator in downward and sides == (variable, _bare(value))
            )
    return False


def _accumulates(statement: Stmt, variable: Ref, operator: str) -> bool:
    if not isinstance(statement, tree.Assign) or statement.target != variable:
        return False
    value = _bare(statement.value)
    if isinstance(value, Literal):
        return (operator, value.digits) in ((".or.", ".true."), (".and.", ".false."))
    return _mentions(variable, value) == 1 and variable in _terms(value, operator)


def check_reduction(body: list[Stmt], variable: Ref, operator: str) -> None:
    """Any other use would see a thread's share, and not the total so far."""
    for statement in body:
        if _keeps_extreme(statement, variable, operator):
            continue
        written = any(write.target == variable for write in uses.writes(statement))
        if written or _mentions(variable, *statement.expressions()):
            if _accumulates(statement, variable, operator):
                continue
            infix = f"{variable} {operator} ..."
            form = f"{operator}({variable}, ...)" if operator.isalpha() else infix
            raise Refusal(
                statement.where,
                f"{variable} is reduced with {operator}, and so can only be used as in "
                f"`{variable} = {form}`",
            )
        for inner in statement.bodies():
            check_reduction(inner, variable, operator)
