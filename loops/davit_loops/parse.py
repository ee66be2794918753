"""Expressions, by fparser2."""

import functools
import re
from typing import Any

from fparser.two import Fortran2003, utils
from fparser.two.parser import ParserFactory

from .source import Refusal, Where, unquoted
from .tree import (
    Complex,
    Constructor,
    Expr,
    Implied,
    Keyword,
    Literal,
    Operation,
    Part,
    Range,
    Ref,
)

# fparser takes the name of an intrinsic for that intrinsic, even where it is an array's.
_DISGUISE = "zz_"
_CALLED = re.compile(r"(?<![\w$])(?=[a-z][\w$]*\((?![^()]*\)::))")
_SYMBOLS = {".eq.": "==", ".ne.": "/=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">="}


@functools.cache
def _start() -> None:
    ParserFactory().create(std="f2008")


def expression(text: str, where: Where) -> Expr:
    """`text` is squeezed."""
    _start()
    cuts = [found.start() for found in _CALLED.finditer(unquoted(text))]
    pieces = [text[start:end] for start, end in zip([0, *cuts], [*cuts, len(text)], strict=True)]
    try:
        return _convert(Fortran2003.Expr(_DISGUISE.join(pieces)))
    except Exception:  # fparser has many ways to fail
        doubled = re.search(r"[*/+-][+-]", unquoted(text))
        cure = "put parentheses between two operators" if doubled else "check its syntax"
        raise Refusal(where, f"cannot read the expression `{text[:200]}`: {cure}") from None


def _optional(node: Any) -> Expr | None:
    return None if node is None else _convert(node)


def _list(node: Any) -> tuple[Expr, ...]:
    if node is None:
        return ()
    return tuple(map(_convert, node.items if isinstance(node, utils.SequenceBase) else [node]))


def _parts(node: Any) -> tuple[Part, ...]:
    if isinstance(node, Fortran2003.Name):
        return (Part(node.string),)
    if isinstance(node, Fortran2003.Data_Ref | Fortran2003.Procedure_Designator):
        return tuple(part for item in node.items if item != "%" for part in _parts(item))
    *outer, last = _parts(node.items[0])
    if not isinstance(node, utils.CallBase) or last.args is not None:
        raise ValueError
    return (*outer, Part(last.name.removeprefix(_DISGUISE), _list(node.items[1])))


def _constructor(node: Any) -> Constructor:
    if isinstance(node, Fortran2003.Ac_Spec):
        return Constructor(_list(node.items[1]), str(node.items[0]).lower().replace(" ", ""))
    return Constructor(_list(node))


def _convert(node: Any) -> Expr:
    items = getattr(node, "items", ())
    match type(node).__name__.removeprefix("Signed_").removesuffix("_Constant"):
        case "Int_Literal" | "Real_Literal" | "Logical_Literal" as name:
            type_ = {"I": "integer", "R": "real", "L": "logical"}[name[0]]
            return Literal(type_, items[0].lower(), (items[1] or "").lower())
        case "Char_Literal" | "Binary" | "Octal" | "Hex":
            return Literal("text", str(node))
        case "Complex_Literal":
            return Complex(_convert(items[0]), _convert(items[1]))
        case "Parenthesis":
            return Operation("()", (_convert(items[1]),))
        case "Subscript_Triplet" | "Substring_Range":
            return Range(*map(_optional, (*items, None)[:3]))
        case "Actual_Arg_Spec" | "Component_Spec":
            return Keyword(items[0].string, _convert(items[1]))
        case "Array_Constructor":
            return _constructor(items[1])
        case "Ac_Implied_Do":
            index, bounds = items[1].items
            return Implied(_list(items[0]), index.string, tuple(map(_convert, bounds)))
    if isinstance(node, utils.UnaryOpBase):
        return Operation(items[0].lower(), (_convert(items[1]),))
    if isinstance(node, utils.BinaryOpBase) and items[1] != "%":
        operator = items[1].lower()
        return Operation(_SYMBOLS.get(operator, operator), (_convert(items[0]), _convert(items[2])))
    return Ref(_parts(node))
