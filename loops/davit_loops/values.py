"""Expressions, in C. davit/kernel/fortran.h has the macros."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

from . import intrinsics, tree
from .operands import Operands
from .source import Refusal, Where
from .tree import Expr, Intrinsic, Literal, Operation, Ref

_OPERATORS = {
    **{sign: f"({{}} {sign} {{}})" for sign in ("+", "-", "*", "==", "<", "<=", ">", ">=")},
    "/": "F_DIV({}, {})",
    "**": "F_POW({}, {})",
    "/=": "({} != {})",
    ".and.": "({} && {})",
    ".or.": "({} || {})",
    ".eqv.": "(!{} == !{})",
    ".neqv.": "(!{} != !{})",
    ".xor.": "(!{} != !{})",
}
_SIGNS = {"+": "{}", "-": "(-{})", ".not.": "(!{})", "()": "{}"}
_FLOAT_RANGE = 1.2e-38, 3.4e38
_PLACED = ("F_AT(", "F_ANY(", "F_REQUIRE(", "F_DUMMY(", "F_ASSOCIATE(")


class Output:
    """The kernel's text. What can stop at run time knows its Fortran line."""

    def __init__(self, where: Where) -> None:
        self.where = where
        self.lines: list[str] = []
        self._depth = 0
        self._next_line = where.line
        self._count = 0

    def fresh(self, stem: str) -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def add(self, text: str) -> None:
        if self._next_line != self.where.line and any(macro in text for macro in _PLACED):
            self.lines.append(f"#line {self.where.line}")
            self._next_line = self.where.line
        self.lines.append("  " * min(self._depth, 12) + text)
        self._next_line += 1

    @contextmanager
    def braces(self, head: str = "") -> Iterator[None]:
        self.add(f"{head} {{".lstrip())
        self._depth += 1
        yield
        self._depth -= 1
        self.add("}")

    def let(self, value: str) -> str:
        if value.isidentifier() or value.isdigit():
            return value
        name = self.fresh("T")
        self.add(f"const auto {name} = {value};")
        return name

    def refuse(self, message: str) -> Refusal:
        return Refusal(self.where, message)


class Leaves(Protocol):
    """Translates what is neither a literal nor an elemental operation."""

    def __call__(self, expr: Expr) -> str: ...


def operands_of(expr: Expr) -> list[Expr] | None:
    """None unless the expression is an elemental function of them."""
    if any(isinstance(leaf, Literal) and leaf.type == "text" for leaf in _direct(expr)):
        return None
    match expr:
        case Operation(_, operands):
            return list(operands)
        case Intrinsic(_, args) if intrinsics.is_elemental(expr):
            return [arg.value for arg in args if arg.name != "kind"]
        case tree.Half(of):
            return [of]
        case tree.Complex(re, im):
            return [re, im]
        case tree.Invoke(_, routine, args) if not any(d.rank or d.writes for d in routine.dummies):
            return list(args) if routine.result_rank == 0 else None
    return None


def _direct(expr: Expr) -> Iterator[Expr]:
    for child in expr.children:
        yield child.value if isinstance(child, tree.Keyword) else child


class Values:
    def __init__(self, output: Output, operands: Operands) -> None:
        self.output = output
        self.operands = operands

    def type_of(self, fortran: str) -> str:
        return self.operands.type_of(fortran, self.output.where)

    def literal(self, literal: Literal) -> str:
        if literal.type == "logical":
            return "1" if literal.digits == ".true." else "0"
        if literal.type == "text":
            raise self.output.refuse("a kernel has no strings: test them before the loop")
        type_ = self.type_of(intrinsics.literal_type(literal))
        if literal.type == "integer":
            return f"(({type_}){int(literal.digits)})"
        digits = literal.digits.replace("d", "e")
        try:
            size = math.fabs(float(digits))
        except ValueError:
            raise self.output.refuse(f"a kernel has no numbers such as {literal}") from None
        fits = size == 0 or _FLOAT_RANGE[0] < size < _FLOAT_RANGE[1]
        text = f"F_REAL({type_}, {digits.lstrip('+-')})" if fits else f"(({type_}){size!r})"
        return f"(-{text})" if digits[0] == "-" else text

    def apply(self, expr: Expr, values: list[str]) -> str:
        """The C of an elemental expression, from that of its operands."""
        match expr:
            case Operation(operator):
                forms = _SIGNS if len(values) == 1 else _OPERATORS
                if operator not in forms:
                    raise self.output.refuse(f"a kernel has no operator {operator}")
                return forms[operator].format(*values)
            case tree.Half(_, name):
                return f"{'creal' if name == 're' else 'cimag'}({values[0]})"
            case tree.Complex():
                type_ = self.type_of(f"complex(kind({expr}))")
                return f"F_CMPLX({type_}, {values[0]}, {values[1]})"
            case tree.Invoke(_, routine):
                return f"{routine.companion}({', '.join(['F_ACTUALS', *values])})"
        assert isinstance(expr, Intrinsic)
        template = intrinsics.template(expr)
        fields = dict(zip((a.name for a in expr.args if a.name != "kind"), values, strict=True))
        if "{T}" in template:
            fields["T"] = self.type_of(intrinsics.result_type(expr))
        if "{B}" in template:
            fields["B"] = self.type_of(f"integer(kind({expr.args[0].value}))")
        return template.format(**fields)

    def on_host(self, expr: Expr) -> str:
        stem = expr.name.title() if isinstance(expr, Intrinsic) else "Value"
        return self.operands.add(f"({expr})", "READ", "value", self.output.where, stem).name

    def scalar(self, expr: Expr, leaves: Leaves) -> str:
        if isinstance(expr, Literal):
            return self.literal(expr)
        operands = operands_of(expr)
        if operands is None:
            return leaves(expr)
        return self.apply(expr, [self.scalar(operand, leaves) for operand in operands])


def is_host_inquiry(expr: Expr) -> bool:
    """Whether only the host can evaluate it."""
    if isinstance(expr, Intrinsic) and expr.name in {**intrinsics.OF_TYPE, **intrinsics.ON_HOST}:
        return True
    return isinstance(expr, tree.OnHost) or (
        not isinstance(expr, Ref | tree.Invoke | tree.Constructor)
        and any(isinstance(leaf, Literal) and leaf.type == "text" for leaf in _direct(expr))
    )
