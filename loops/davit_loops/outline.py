"""The kind of each statement of a file, and how they nest. It passes over what it does not know."""

import re
from dataclasses import dataclass, field

from .scopes import GROUP, NAME, TYPE, Names, Scope
from .source import Form, Line, Refusal, Text, Where, flat, split, squeeze, texts_of, unquoted

MENTION = re.compile(rf"(?<![\w%$]){NAME}")
_PART = rf"{NAME}(?:{GROUP})*(?:\[~*\])?"
_ASSIGNMENT = re.compile(rf"{_PART}(?:%{_PART})*=(?![=>])[^,]*")
_PREFIX = rf"(?:pure|impure|simple|elemental|recursive|non_recursive|module|attributes{GROUP})*"
_PROCEDURE = re.compile(
    rf"{_PREFIX}(?P<type>{TYPE})?{_PREFIX}(?P<kind>function|subroutine|procedure)(?P<name>{NAME})"
    rf"(?P<dummies>{GROUP})?(?:bind{GROUP})?(?:result(?P<result>{GROUP}))?(?:bind{GROUP})?"
)
_KINDS = [
    (kind, re.compile(pattern))
    for kind, pattern in {
        "then": rf"if({GROUP})then",
        "if": rf"if({GROUP})(.+)",
        "else if": rf"elseif({GROUP})then\w*",
        "else where": rf"elsewhere({GROUP})?\w*",
        "else": r"else\w*",
        "do": rf"do(\d*),?((?:while|concurrent){GROUP}.*|{NAME}=.*|)",
        "select": rf"select(?:case|type|rank)({GROUP})",
        "case": rf"(?:case|typeis|classis|class(?=default)|rank)(?:({GROUP})|default)\w*",
        "block": r"block",
        "associate": rf"associate({GROUP})",
        "where": rf"where({GROUP})",
        "forall": rf"forall({GROUP})",
        "masked": rf"where({GROUP})(.+)",
        "end": r"end(do|if|select|block(?!data)|associate|where|forall)\w*",
        "call": r"call(.+)",
        "goto": r"goto(.+)",
        "cycle": r"cycle(\w*)",
        "exit": r"exit(\w*)",
        "continue": r"continue",
        "return": r"return(.*)",
        "stop": r"(?:error)?stop(.*)",
        "io": r"(read|write|print|open|close|flush|inquire|rewind|backspace|endfile|wait).*",
    }.items()
]
_END_OF_UNIT = re.compile(
    r"end(?:(?:program|module|submodule|function|subroutine|procedure|blockdata)[\w$]*)?"
)
_OPENERS = ("then", "do", "select", "block", "associate", "where", "forall")


@dataclass(eq=False)
class Statement:
    source: Text
    number: int
    scope: Scope
    text: str = ""  # squeezed, without its label and its construct's name
    label: str = ""
    name: str = ""
    kind: str = "other"
    parts: tuple[str, ...] = ()  # the groups of its kind's pattern
    defines: bool = False  # whether it may be a statement function
    parent: "Statement | None" = None  # the construct that it is in
    end: "Statement | None" = None  # of the construct that it opens
    inner: Scope | None = None  # of that construct
    branches: list["Statement"] = field(default_factory=list)
    closes: list["Statement"] = field(default_factory=list)  # innermost first

    @property
    def where(self) -> Where:
        return self.source.where

    @property
    def names(self) -> list[str]:
        """Those of an executable statement."""
        if self.kind in ("specification", "marker", "start", "finish"):
            return []
        return MENTION.findall(unquoted(operative(self.kind, self.parts, self.text)))


def classify(text: str) -> tuple[str, tuple[str, ...]]:
    """The kind of an executable statement, and its parts."""
    shape = flat(text)
    if _ASSIGNMENT.fullmatch(shape):
        at = shape.index("=")
        return "assignment", (text[:at], text[at + 1 :])
    for kind, pattern in _KINDS:
        if found := pattern.fullmatch(shape):
            spans = (found.span(k + 1) for k in range(pattern.groups))
            return kind, tuple(text[start:end] if start >= 0 else "" for start, end in spans)
    return "other", ()


def operative(kind: str, parts: tuple[str, ...], text: str) -> str:
    """The statement without its keywords, which would join the names."""
    if kind in ("if", "masked"):
        return parts[0] + operative(*classify(parts[1]), parts[1])
    if kind == "io":
        return text[len(parts[0]) :]
    return text if kind == "other" else ",".join(parts)


def concurrent_header(control: str) -> tuple[str, list[str], str]:
    """Of `concurrent(...)...`: the indices' type, the items, and the clauses that follow."""
    end = flat(control).index(")")
    *type_, items = split(control[control.index("(") + 1 : end], "::") or [""]
    if type_ and "=" in flat(type_[0]):  # the colons are a range's
        return "", split("::".join([*type_, items])), control[end + 1 :]
    return "".join(type_), split(items), control[end + 1 :]


class Outline:
    def __init__(self, lines: list[Line], form: Form, names: Names) -> None:
        self.names = names
        self.statements: list[Statement] = []
        self.units: list[Scope] = []
        self._outside = Scope("program", "main", None, 0)
        self._scope: Scope | None = None
        self._open: list[Statement] = []
        self._interfaces: list[Scope | None] = []  # the scope that each open one is in
        self._components: Scope | None = None
        for text in texts_of(lines, form):
            self._add(text)

    def _add(self, source: Text) -> None:
        statement = Statement(source, len(self.statements), self._scope or self._outside)
        self.statements.append(statement)
        statement.parent = self._open[-1] if self._open else None
        if source.is_marker:
            statement.kind, statement.text = "marker", squeeze(source.raw)
            return
        head = re.match(rf"(\d*)(?:({NAME}):(?!:))?", squeeze(source.raw))
        assert head
        statement.label, statement.name = head[1].lstrip("0"), head[2] or ""
        statement.text = head.string[head.end() :]
        kind, parts = classify(statement.text)
        if kind == "assignment" or not self._specify(statement, kind):
            statement.kind, statement.parts = kind, parts
            self._nest(statement)
            self._note_function(statement)

    def _note_function(self, statement: Statement) -> None:
        """Only the declaration, which may be in another file, tells it from an element."""
        scope = statement.scope
        head = statement.kind == "assignment" and not scope.unit.has_begun
        found = re.fullmatch(rf"({NAME})\((?:{NAME},?)*\)", statement.parts[0]) if head else None
        entity = self.names.entity(scope, found[1]) if found else None
        if found and (not entity or entity.rank == 0):
            statement.defines = True
            scope.functions.add(found[1])
        else:
            scope.unit.has_begun = True

    def _enter(self, kind: str, name: str, statement: Statement) -> Scope:
        self._scope = Scope(kind, name, self._scope, statement.number)
        if self._scope.unit is self._scope:
            self.units.append(self._scope)
            statement.scope = self._scope
        else:
            statement.inner = self._scope
        return self._scope

    def _specify(self, statement: Statement, kind: str) -> bool:
        """Takes in a statement if it is not executable."""
        text, shape, scope = statement.text, flat(statement.text), self._scope
        statement.kind = "specification"
        if self._components is not None:
            self._add_component(text)
        elif self._start_unit(statement, shape):
            statement.kind = "start"
        elif scope is None:
            self._enter("program", "main", statement)
            return self._specify(statement, kind)
        elif _END_OF_UNIT.fullmatch(shape):
            statement.kind = "finish"
            scope.unit.last = statement.number
            self._scope, self._open = scope.unit.parent, []
            if scope.unit.kind == "submodule":
                self._scope = None
        elif shape == "contains":
            statement.kind, scope.unit.contains = "finish", statement.number
        elif found := re.fullmatch(rf"(?:abstract)?interface(?:({NAME})|.*)", shape):
            self._interfaces.append(scope)
            if found[1]:
                scope.declare(found[1]).attributes.update(("external", "generic"))
        elif shape.startswith("endinterface"):
            del self._interfaces[-1:]
        elif re.fullmatch(rf"type(?:,.*::|::)?(?!is\(){NAME}(?:{GROUP})?", shape):
            self._components = Scope("type", "", None, statement.number)
        else:
            return kind == "other" and (
                self._in_interface() or scope.read(text, statement.source.raw)
            )
        return True

    def _in_interface(self) -> bool:
        return bool(self._interfaces) and self._interfaces[-1] is self._scope

    def _add_component(self, text: str) -> None:
        assert self._components
        if not text.startswith("endtype"):
            self._components.read(text, text)
            return
        for name, entity in self._components.entities.items():
            indirect = bool({"pointer", "allocatable"} & entity.attributes)
            self.names.indirect.setdefault(name, set()).add(indirect)
            if entity.is_polymorphic_array:
                self.names.polymorphic.add(name)
        self._components = None

    def _start_unit(self, statement: Statement, shape: str) -> bool:
        host, text = self._scope, statement.text
        unit = re.fullmatch(rf"(program|module|blockdata|submodule({GROUP}))({NAME})?", shape)
        if host is None and unit:
            ancestor = text[10 : unit.end(2) - 1].partition(":")[0] if unit[2] else ""
            self._scope = self.names.modules.get(ancestor)
            scope = self._enter("submodule" if unit[2] else unit[1], unit[3] or "", statement)
            scope.ancestor = ancestor
            if scope.kind == "module":
                self.names.modules[scope.name] = scope
            return True
        listed = self._in_interface()
        found = _PROCEDURE.fullmatch(shape) if not host or host.contains >= 0 or listed else None
        if not found or (found["kind"] == "procedure" and (listed or not host)):
            return False
        scope = self._enter("procedure", found["name"], statement)
        scope.is_interface, scope.prefix = listed, shape[: found.start("kind")]
        scope.dummies = split(text[slice(*found.span("dummies"))][1:-1])
        for name in scope.dummies:
            scope.declare(name)
        if found["kind"] == "function":
            scope.result = text[slice(*found.span("result"))][1:-1] or scope.name
            scope.declare(scope.result).type = text[slice(*found.span("type"))]
        if host:
            host.declare(scope.name).procedure = scope
        else:
            self.names.externals[scope.name] = scope
        return True

    def _nest(self, statement: Statement) -> None:
        if self._scope is None:
            self._enter("program", "main", statement)
        kind, top = statement.kind, statement.parent
        if top and (top.kind, kind.split()[0]) in (("then", "else"), ("select", "case")):
            top.branches.append(statement)
        elif kind == "end" and top and top.kind == statement.parts[0].replace("if", "then"):
            self._close(statement)
        elif kind in _OPENERS:
            self._open.append(statement)
            self._enter_construct(statement)
        while statement.label and self._open and self._open[-1].kind == "do":
            if self._open[-1].parts[0].lstrip("0") != statement.label:
                break
            self._close(statement)

    def _enter_construct(self, statement: Statement) -> None:
        kind, control = statement.kind, statement.parts[-1] if statement.parts else ""
        if kind == "block":
            self._enter("block", "", statement)
        elif kind in ("associate", "select"):
            scope = self._enter("associate", "", statement)
            for item in split(control[1:-1]):
                if found := re.match(rf"({NAME})=>", item):
                    scope.declare(found[1])
        elif kind == "forall" or (kind == "do" and control.startswith("concurrent(")):
            scope = self._enter("index", "", statement)
            for item in concurrent_header(control)[1]:
                if found := re.match(rf"({NAME})=(?!=)", item):
                    scope.declare(found[1])

    def _close(self, statement: Statement) -> None:
        opener = self._open.pop()
        opener.end = statement
        statement.closes.append(opener)
        if opener.inner:
            self._scope = opener.inner.parent

    def marked(self) -> list[tuple[Statement, Statement]]:
        """Flags the marked routines, and gives each loop's marker with the statement after it."""
        loops = []
        for marker in (one for one in self.statements if one.kind == "marker"):
            after = self.statements[marker.number + 1 : marker.number + 2]
            before = self.statements[marker.number - 1]
            if marker.text == "!" or (marker.number and before.source.last > marker.source.first):
                raise Refusal(marker.where, "a marker is inside a statement: give it its own line")
            if marker.text == "routine":
                self._mark_routine(marker, after[0] if after else marker)
            elif not marker.text.startswith("loop"):
                raise Refusal(
                    marker.where, "no such marker: write `!$davit loop` or `!$davit routine`"
                )
            elif after and after[0].kind in ("do", "assignment", "masked"):
                loops.append((marker, after[0]))
            else:
                raise Refusal(
                    marker.where,
                    "`!$davit loop` must stand right before a `do` or an array assignment",
                )
        return loops

    @staticmethod
    def _mark_routine(marker: Statement, after: Statement) -> None:
        scope = after.scope if after.kind == "start" else marker.scope
        if scope.kind != "procedure" or scope.is_interface:
            raise Refusal(
                marker.where,
                "`!$davit routine` belongs in the definition of a function or subroutine",
            )
        if scope.last < 0:
            raise Refusal(marker.where, f"{scope.name} has no end")
        scope.is_marked = True
