"""Expressions, by fparser2."""

import functools
import re
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from fparser.two import Fortran2003, utils
from fparser.two.parser import ParserFactory

from .scopes import GROUP, NAME
from .source import Refusal, Where, flat, unquoted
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
_DISGUISE = "davit_zz"
_DESIGNATOR = re.compile(rf"{NAME}(?:{GROUP})?(?:%{NAME}(?:{GROUP})?)*")
_CALLED = re.compile(r"(?<![\w$])(?=[a-z][\w$]*\((?![^()]*\)::))")
_SYMBOLS = {".eq.": "==", ".ne.": "/=", ".lt.": "<", ".le.": "<=", ".gt.": ">", ".ge.": ">="}


@functools.cache
def _start() -> None:
    ParserFactory().create(std="f2008")


def expression(text: str, where: Where) -> Expr:
    """`text` is squeezed."""
    _start()
    try:
        return _parse(text)
    except RecursionError:
        raise
    except Exception:  # fparser has many ways to fail
        doubled = re.search(r"[*/+-][+-]", unquoted(text))
        cure = "put parentheses between two operators" if doubled else "check its syntax"
        raise Refusal(where, f"cannot read the expression `{text[:200]}`: {cure}") from None


def _inner_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where whole expressions stand in this one: as arguments, operands or in parentheses."""
    shape = flat(text)
    if not _DESIGNATOR.fullmatch(shape):
        for found in re.finditer(rf"(?<![\w$])(?:{_DESIGNATOR.pattern})|\((~+)\)", shape):
            start, end = found.span(1 if found[1] else 0)
            if found[1] and (text[start] == "/" or "," in flat(text[start:end])):
                continue
            if found[1] or "(" in found[0] or "%" in found[0]:
                yield start, end
        return
    for group in re.finditer("~+", shape):
        inside = flat(text[group.start() : group.end()])
        for item in re.finditer(r"(?:\w+=(?!=))?([^,:]+)", inside):
            yield group.start() + item.start(1), group.start() + item.end(1)


@functools.cache
def _parse(text: str) -> Expr:
    """fparser reads each level of parentheses several times over, which would take a time that
    doubles with their depth. So it is given one level at a time, with names for those inside."""
    if re.fullmatch(NAME, text):
        return Ref.to(text)
    inner: dict[str, Expr] = {}
    outer, done = "", 0
    for start, end in _inner_spans(text):
        outer += f"{text[done:start]}{_DISGUISE}{len(inner)}"
        inner[f"{_DISGUISE}{len(inner)}"], done = _parse(text[start:end]), end
    outer += text[done:]
    cuts = [found.start() for found in _CALLED.finditer(unquoted(outer))]
    pieces = [outer[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    whole: Expr = _filled(_level(_DISGUISE.join(pieces)), inner)
    return whole


@functools.cache
def _level(text: str) -> Expr:
    return _convert(Fortran2003.Expr(text))


def _filled(item: Any, inner: dict[str, Expr]) -> Any:
    if isinstance(item, Ref) and item.head in inner:
        return inner[item.head]
    if isinstance(item, tuple):
        return tuple(_filled(one, inner) for one in item)
    if isinstance(item, Expr):
        return type(item)(*(_filled(getattr(item, member.name), inner) for member in fields(item)))
    return item


def _optional(node: Any) -> Expr | None:
    return None if node is None else _convert(node)


def _list(node: Any) -> tuple[Expr, ...]:
    if node is None:
        return ()
    return tuple(map(_convert, node.items if isinstance(node, utils.SequenceBase) else [node]))


def _parts(node: Any) -> tuple[Part, ...]:
    if isinstance(node, Fortran2003.Name):
        return (Part(node.string),)
    if isinstance(node, Fortran2003.Data_Ref) or "%" in node.items:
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
    items: Any = getattr(node, "items", ())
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
