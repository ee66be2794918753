"""Expressions and statements, as the translator holds them."""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import TypeVar

from .signatures import Signature
from .source import Where


@dataclass(frozen=True)
class Expr:
    @cached_property
    def children(self) -> list["Expr"]:
        values = (getattr(self, member.name) for member in fields(self))
        items = (
            item for value in values for item in (value if isinstance(value, tuple) else [value])
        )
        return [item for item in items if isinstance(item, Expr)]

    @cached_property
    def nodes(self) -> list["Expr"]:
        """It and all that is in it, in the order of the text."""
        nodes, stack = [], [self]
        while stack:
            nodes.append(stack.pop())
            stack += reversed(nodes[-1].children)
        return nodes


@dataclass(frozen=True)
class Literal(Expr):
    type: str  # integer, real, logical, or text for strings and bit patterns
    digits: str
    kind: str = ""

    def __str__(self) -> str:
        return f"{self.digits}_{self.kind}" if self.kind else self.digits


@dataclass(frozen=True)
class Complex(Expr):
    re: Expr
    im: Expr

    def __str__(self) -> str:
        return f"({self.re}, {self.im})"


@dataclass(frozen=True)
class Part(Expr):
    name: str
    args: tuple[Expr, ...] | None = None

    def __str__(self) -> str:
        return self.name if self.args is None else f"{self.name}({_listed(self.args)})"


@dataclass(frozen=True)
class Ref(Expr):
    """A designator. Before names are resolved, also the call of a function."""

    parts: tuple[Part, ...]

    @staticmethod
    def to(name: str) -> "Ref":
        return Ref((Part(name),))

    @property
    def head(self) -> str:
        return self.parts[0].name

    @property
    def args(self) -> tuple[Expr, ...] | None:
        return self.parts[-1].args

    def with_args(self, args: tuple[Expr, ...] | None) -> "Ref":
        return Ref((*self.parts[:-1], Part(self.parts[-1].name, args)))

    @cached_property
    def key(self) -> str:
        """The variable or the whole array."""
        return str(self.with_args(None))

    def __str__(self) -> str:
        return "%".join(map(str, self.parts))


@dataclass(frozen=True)
class Half(Expr):
    """z%re or z%im."""

    of: Ref
    name: str

    def __str__(self) -> str:
        return f"{self.of}%{self.name}"


@dataclass(frozen=True)
class Range(Expr):
    first: Expr | None
    last: Expr | None
    step: Expr | None

    def __str__(self) -> str:
        return f"{self.first or ''}:{self.last or ''}" + (f":{self.step}" if self.step else "")


@dataclass(frozen=True)
class Keyword(Expr):
    name: str
    value: Expr

    def __str__(self) -> str:
        return f"{self.name}={self.value}"


@dataclass(frozen=True)
class Operation(Expr):
    """Parentheses are the operator "()", so that the text needs none of its own."""

    operator: str
    operands: tuple[Expr, ...]

    def __str__(self) -> str:
        if self.operator == "()":
            return f"({self.operands[0]})"
        if len(self.operands) == 1:
            return f"{self.operator}{self.operands[0]}"
        return f"{self.operands[0]} {self.operator} {self.operands[1]}"


@dataclass(frozen=True)
class Constructor(Expr):
    items: tuple[Expr, ...]
    type: str = ""

    def __str__(self) -> str:
        return f"[{self.type + ' :: ' if self.type else ''}{_listed(self.items)}]"


@dataclass(frozen=True)
class Implied(Expr):
    items: tuple[Expr, ...]
    index: str
    bounds: tuple[Expr, ...]

    def __str__(self) -> str:
        return f"({_listed(self.items)}, {self.index} = {_listed(self.bounds)})"


@dataclass(frozen=True)
class Intrinsic(Expr):
    """Every argument has its keyword."""

    name: str
    args: tuple[Keyword, ...]
    spelled: str  # may be a specific name, such as dsqrt

    def get(self, keyword: str) -> Expr | None:
        return next((arg.value for arg in self.args if arg.name == keyword), None)

    def __str__(self) -> str:
        named = ("dim", "kind", "mask")
        args = [arg if k and arg.name in named else arg.value for k, arg in enumerate(self.args)]
        return f"{self.spelled}({_listed(tuple(args))})"


@dataclass(frozen=True)
class Invoke(Expr):
    """A marked routine, with its arguments in the order of its dummies."""

    name: str
    routine: Signature
    args: tuple[Expr, ...]

    def __str__(self) -> str:
        return f"{self.name}({_listed(self.args)})"


@dataclass(frozen=True)
class Held(Expr):
    """A value that a Let has taken."""

    name: str
    text: str

    def __str__(self) -> str:
        return f"({self.text})"


@dataclass(frozen=True)
class OnHost(Expr):
    """Fortran that the host evaluates before the loop."""

    text: str

    def __str__(self) -> str:
        return self.text


def _listed(items: tuple[Expr, ...]) -> str:
    return ", ".join(map(str, items))


def operation(operator: str, *operands: Expr) -> Operation:
    """For operands of any precedence."""
    return Operation(operator, tuple(Operation("()", (operand,)) for operand in operands))


def integer(value: int) -> Literal:
    return Literal("integer", str(value))


def constant(expr: Expr | None) -> int | None:
    """The value of an integer literal, which may have a sign."""
    match expr:
        case Literal("integer", digits):
            return int(digits)
        case Operation("()" | "+" | "-" as sign, (operand,)):
            value = constant(operand)
            return -value if value and sign == "-" else value
    return None


_Node = TypeVar("_Node", bound=Expr)


def find(kind: type[_Node], *roots: Expr) -> Iterator[_Node]:
    return (node for root in roots for node in root.nodes if isinstance(node, kind))


@dataclass(eq=False)
class Stmt:
    where: Where

    def expressions(self) -> list[Expr]:
        return [value for value in vars(self).values() if isinstance(value, Expr)]

    def bodies(self) -> list[list["Stmt"]]:
        return [value for value in vars(self).values() if isinstance(value, list)]


@dataclass(eq=False)
class Assign(Stmt):
    target: Ref | Half
    value: Expr
    mask: Expr | None = None


@dataclass(eq=False)
class Call(Stmt):
    call: Invoke


@dataclass(eq=False)
class Let(Stmt):
    name: str
    value: Expr


@dataclass(eq=False)
class If(Stmt):
    condition: Expr
    then: list[Stmt]
    otherwise: list[Stmt] = field(default_factory=list)


@dataclass(eq=False)
class Do(Stmt):
    index: Ref
    first: Expr
    last: Expr
    step: Expr
    body: list[Stmt]
    concurrent: bool = False


@dataclass(eq=False)
class While(Stmt):
    condition: Expr | None
    body: list[Stmt]


@dataclass(eq=False)
class Group(Stmt):
    body: list[Stmt]


@dataclass(eq=False)
class Label(Stmt):
    name: str


@dataclass(eq=False)
class Goto(Stmt):
    """Also exit, cycle and return."""

    label: str


def statements(body: list[Stmt]) -> Iterator[Stmt]:
    stack = list(reversed(body))
    while stack:
        statement = stack.pop()
        yield statement
        stack.extend(reversed([one for inner in statement.bodies() for one in inner]))
