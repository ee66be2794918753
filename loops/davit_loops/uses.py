"""How a nest or a routine uses its names: what changes, and what follows the parallel indices."""

from collections.abc import Iterator
from dataclasses import dataclass

from . import intrinsics, tree
from .build import Built
from .source import Refusal, Where
from .tree import Expr, Half, Part, Range, Ref, Stmt


@dataclass(frozen=True)
class Write:
    target: Ref
    half: str = ""  # re or im, if that is all
    certain: bool = True


def writes(statement: Stmt) -> Iterator[Write]:
    """Those of the statement itself, and not of its bodies."""
    for call in tree.find(tree.Invoke, *statement.expressions()):
        for dummy, arg in zip(call.routine.dummies, call.args, strict=True):
            if dummy.writes and isinstance(arg, Ref):
                yield Write(arg, certain=dummy.defines)
            elif dummy.writes:
                raise Refusal(
                    statement.where, f"{call.name} assigns to its {dummy.name}: pass a variable"
                )
    match statement:
        case tree.Assign(_, Half(of, half), _, mask):
            yield Write(of, half, not mask)
        case tree.Assign(_, Ref() as target, _, mask):
            yield Write(target, certain=not mask)
        case tree.Do(_, index):
            yield Write(index)


def _subscripts(target: Ref | Half) -> Iterator[Expr]:
    for part in (target.of if isinstance(target, Half) else target).parts:
        yield from part.children


def reads(statement: Stmt) -> Iterator[Ref | Half]:
    stack = statement.expressions()
    if isinstance(statement, tree.Assign):
        stack[:1] = _subscripts(statement.target)
    elif isinstance(statement, tree.Do):
        del stack[0]
    return read_by(*stack)


def read_by(*exprs: Expr) -> Iterator[Ref | Half]:
    stack = list(exprs)
    while stack:
        expr = stack.pop()
        if isinstance(expr, Ref | Half):
            yield expr
            stack += _subscripts(expr)
        elif isinstance(expr, tree.Invoke):
            for dummy, arg in zip(expr.routine.dummies, expr.args, strict=True):
                stack += _subscripts(arg) if isinstance(arg, Ref) and not dummy.reads else [arg]
        elif isinstance(expr, tree.Intrinsic) and not intrinsics.reads_arguments(expr):
            stack += expr.args[1:]
        else:
            stack += expr.children


@dataclass(frozen=True)
class Access:
    """A designator, as an element or a section of something that the host can pass."""

    whole: Ref
    subscripts: tuple[Expr, ...] | None
    varies: int = -1  # the part before the last whose subscripts change, as p's in p(i)%x
    selector: Expr | None = None  # m in q(m)%f(i, j), where each f is an array of its own
    inner_rank: int = 0  # of v in p(i)%v(k), whose subscripts come first

    @property
    def key(self) -> str:
        return str(self.whole)


class Uses:
    def __init__(self, built: Built, indirect: dict[str, set[bool]]) -> None:
        self.locals = built.locals
        self.indirect = indirect
        self.all = list(tree.statements(built.body))
        self.writes = [(one.where, write) for one in self.all for write in writes(one)]
        self.changed = {
            (write.target.head, write.target.parts[-1].name) for _, write in self.writes
        }
        self.follows: dict[str, frozenset[str]] = {}
        self.ranks: dict[str, int] = {name: local.rank for name, local in self.locals.items()}
        self.written: dict[str, Where] = {}
        self.subscripted: set[str] = set()  # of those that are read

    def is_steady(self, expr: Expr) -> bool:
        """Whether it is the same in all iterations, and the host can evaluate it before them."""
        if isinstance(expr, tree.Held | tree.Invoke):
            return False
        if isinstance(expr, tree.Intrinsic) and expr.name in intrinsics.OF_TYPE:
            return True
        if isinstance(expr, tree.Intrinsic) and not intrinsics.reads_arguments(expr):
            first = expr.args[0].value
            if isinstance(first, Ref) and first.head not in self.locals:
                return all(map(self.is_steady, [*_subscripts(first), *expr.args[1:]]))
        if isinstance(expr, Ref):
            local = self.locals.get(expr.head)
            if (local and not local.is_constant) or (
                expr.head,
                expr.parts[-1].name,
            ) in self.changed:
                return False
        return all(map(self.is_steady, expr.children))

    def sources(self, *exprs: Expr) -> frozenset[str]:
        """The parallel indices that a value may depend on."""
        names = [ref.key for ref in tree.find(Ref, *exprs)]
        names += [held.name for held in tree.find(tree.Held, *exprs)]
        return frozenset().union(*(self.follows.get(name, ()) for name in names))

    def guarded(self, body: list[Stmt]) -> Iterator[tuple[Stmt, frozenset[str]]]:
        """Each statement, with the indices that decide whether it runs."""
        jumped: frozenset[str] = frozenset()
        stack: list[tuple[Stmt, frozenset[str]]] = [(one, frozenset()) for one in reversed(body)]
        while stack:
            statement, guard = stack.pop()
            yield statement, guard | jumped
            if isinstance(statement, tree.Goto):
                jumped |= guard
            guard |= self.sources(*statement.expressions()[isinstance(statement, tree.Do) :])
            stack += [(one, guard) for inner in statement.bodies()[::-1] for one in reversed(inner)]

    def trace(self, indices: list[str], body: list[Stmt], own: set[str]) -> None:
        """Follows the indices through the scalars, and through the arrays of `own`."""
        self.follows = {index: frozenset([index]) for index in indices}
        before = None
        while before != self.follows:
            before = dict(self.follows)
            for statement, guard in self.guarded(body):
                targets = [write.target for write in writes(statement)]
                keys = [one.key for one in targets if one.args is None or one.key in own]
                keys += [statement.name] if isinstance(statement, tree.Let) else []
                for key in keys:
                    known = self.follows.get(key, frozenset())
                    self.follows[key] = known | guard | self.sources(*statement.expressions())
        for statement in tree.statements(body):
            for ref in tree.find(Ref, *statement.expressions()):
                access = self.access(ref, statement.where)
                if access.subscripts:
                    self.ranks.setdefault(access.key, len(access.subscripts))
            for read in reads(statement):
                if isinstance(read, Ref) and read.args:
                    self.subscripted.add(read.key)
            for write in writes(statement):
                key = self.access(write.target, statement.where).key
                self.written.setdefault(key, statement.where)

    def access(self, ref: Ref, where: Where) -> Access:
        varying = [
            k
            for k, part in enumerate(ref.parts[:-1])
            if not self.is_steady(part) or any(isinstance(arg, Range) for arg in part.children)
        ]
        if not varying:
            return Access(ref.with_args(None), ref.args)
        at, outer = varying[0], ref.parts[varying[0]].args or ()
        if len(varying) > 1:
            raise Refusal(
                where,
                f"{ref} is selected in more than one part: point to the array before the loop",
            )
        parts = [*ref.parts[:at], Part(ref.parts[at].name), *ref.parts[at + 1 :]]
        whole = Ref(tuple(parts)).with_args(None)
        if len(outer) == 1 and self._is_family(ref, outer[0]):
            return Access(whole, ref.args, at, outer[0])
        return Access(whole, (*(ref.args or ()), *outer), at, None, len(ref.args or ()))

    def _is_family(self, ref: Ref, selector: Expr) -> bool:
        """A wrong guess does no harm: the compiler or the launch refuses it."""
        known = self.indirect.get(ref.parts[-1].name, set())
        if len(known) == 1:
            return True in known
        args = ref.args or ()
        return bool(self.sources(*args)) and (len(args) > 1 or not self.sources(selector))

    def shared_writes(self, body: list[Stmt]) -> Iterator[tuple[Where, Access, frozenset[str]]]:
        """Each write to an array, with all the indices that may keep iterations apart."""
        for statement, guard in self.guarded(body):
            for write in writes(statement):
                access = self.access(write.target, statement.where)
                if write.certain and self.ranks.get(access.key):
                    apart = guard | self.sources(*_subscripts(write.target))
                    yield statement.where, access, apart
