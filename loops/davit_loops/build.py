"""Builds the tree of a nest or a routine, and resolves its names.

The names of block and associate constructs disappear here: the first get names of their own, and
the second are replaced by what they stand for. All jumps become gotos.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from . import intrinsics, parse, tree
from .outline import Outline, Statement, classify, concurrent_header
from .scopes import NAME, Entity, Scope
from .signatures import Signature
from .source import Refusal, Where, flat, split
from .tree import Expr, Held, Keyword, Literal, Operation, Part, Range, Ref, Stmt

RETURN = "Return"
_CURES = {
    "io": "a kernel has no input or output: store the values in an array, and write that later",
    "stop": "a kernel cannot stop the program: set a flag with reduction(.or.: flag), and test it "
    "after the loop",
    "where": "a where construct cannot be translated: use where statements, or a loop with an if",
    "forall": "forall cannot be translated: use a do loop",
}
_UNFIT = ("allocatable", "pointer", "equivalence", "data", "optional", "namelist")


@dataclass
class Local:
    """A name that the nest or the routine declares itself."""

    entity: Entity
    name: str  # among the declarations that the translation makes
    where: Where
    type: str
    dims: str
    value: str

    @property
    def is_constant(self) -> bool:
        return bool(self.value)

    @property
    def rank(self) -> int:
        return len(split(self.dims))


@dataclass
class Built:
    body: list[Stmt] = field(default_factory=list)
    locals: dict[str, Local] = field(default_factory=dict)
    clauses: list[str] = field(default_factory=list)  # from the outermost do concurrent
    intrinsics: dict[str, Where] = field(default_factory=dict)  # undeclared, so taken on trust
    portable: bool = True  # whether every compiler takes the original


class Builder:
    def __init__(
        self,
        outline: Outline,
        first: Statement,
        last: Statement,
        sign: Callable[[Scope], Signature],
    ) -> None:
        self.outline = outline
        self.names = outline.names
        self.sign = sign
        self.at = self.first = first
        self.scope = first.scope
        self.built = Built()
        self.meanings: dict[Entity, Expr] = {}
        self.count = 0
        own = outline.statements[first.number : last.number + 1]
        self.labels = {statement.label for statement in own}
        self.code = "\n".join(statement.text for statement in own)
        shapes = "\n".join(flat(statement.text) for statement in own)
        self.assigned = set(re.findall(rf"^(?:if\(~*\))?({NAME})\(~*\)=", shapes, re.M))

    def refuse(self, message: str) -> Refusal:
        return Refusal(self.at.where, message)

    def fresh(self, stem: str) -> str:
        self.count += 1
        return f"{stem}{self.count}"

    # Declarations.

    def spell(self, text: str) -> str:
        """Fortran that means the same outside the nest's constructs."""

        def meaning(name: re.Match[str]) -> str:
            entity = self.names.entity(self.scope, name[0])
            return str(self.meanings.get(entity, name[0])) if entity else name[0]

        return re.sub(rf"(?:(?<![\w%.])|(?<=\d_)|(?<=\._)){NAME}(?![\w$]|=[^=])", meaning, text)

    def declare(self, entity: Entity, name: str) -> Local:
        unfit = [word for word in _UNFIT if word in entity.attributes]
        if entity.type.startswith(("type", "class", "character")):
            unfit.append("a string" if entity.type[1] == "h" else "of a derived type")
        if "save" in entity.attributes and not entity.value:
            unfit.append("saved")
        if unfit and "parameter" not in entity.attributes:
            raise self.refuse(
                f"{entity.name} is {unfit[0].replace('data', 'set by a data statement')}, which a "
                "variable of a kernel cannot be: use plain numbers, logicals and arrays of them"
            )
        # The stand-in is declared elsewhere, where its name could be the host's.
        type_ = entity.type or self.scope.implicit_type(entity.name)
        texts = (self.spell(text) for text in (type_, entity.dims, entity.value))
        self.built.locals[name] = Local(entity, name, self.at.where, *texts)
        if name != entity.name:
            self.meanings[entity] = Ref.to(name)
        return self.built.locals[name]

    def hold(self, value: Expr, body: list[Stmt]) -> Expr:
        if isinstance(value, Range):
            bounds = (value.first, value.last, value.step)
            return Range(*(bound and self.hold(bound, body) for bound in bounds))
        if isinstance(value, Literal | Held):
            return value
        held = Held(self.fresh("Held"), str(value))
        body.append(tree.Let(self.at.where, held.name, value))
        return held

    # Expressions.

    def read(self, text: str) -> Expr:
        return self.resolve(parse.expression(text, self.at.where))

    def resolve_all(self, items: tuple[Expr, ...]) -> tuple[Expr, ...]:
        return tuple(map(self.resolve, items))

    def resolve(self, expr: Expr) -> Expr:
        match expr:
            case Literal():
                return replace(expr, kind=self.spell(expr.kind))
            case Ref():
                return self.resolve_ref(expr)
            case Operation(operator, operands):
                return Operation(operator, self.resolve_all(operands))
            case Range(first, last, step):
                return Range(*(bound and self.resolve(bound) for bound in (first, last, step)))
            case Keyword(name, value):
                return Keyword(name, self.resolve(value))
            case tree.Complex(re_, im):
                return tree.Complex(self.resolve(re_), self.resolve(im))
            case tree.Constructor(items, type_):
                return tree.Constructor(self.resolve_all(items), self.spell(type_))
        assert isinstance(expr, tree.Implied)
        bounds, outer = self.resolve_all(expr.bounds), self.scope
        type_ = f"integer(kind({self.spell(expr.index)}))"
        self.scope = Scope("index", "", outer, outer.first)
        index = self.declare(self.scope.declare(expr.index), self.fresh("davit_local"))
        index.type = type_
        items, self.scope = self.resolve_all(expr.items), outer
        return tree.Implied(items, index.name, bounds)

    def resolve_ref(self, ref: Ref) -> Expr:
        parts = tuple(Part(p.name, p.args and self.resolve_all(p.args)) for p in ref.parts)
        entity = self.names.entity(self.scope, ref.head)
        if len(parts) == 1 and parts[0].args is not None:
            call = self.resolve_call(ref.head, parts[0].args, entity)
            if call:
                return call
        if any(p.args == () or any(isinstance(a, Keyword) for a in p.args or ()) for p in parts):
            raise self.unmarked(ref.key)
        meaning = self.meanings.get(entity) if entity else None
        if isinstance(meaning, Ref):
            parts = self.extend(meaning, parts)
        elif meaning and len(parts) == 1 and parts[0].args is None:
            return meaning
        elif meaning:
            raise self.refuse(f"{ref.head} stands for an expression: assign that to a variable")
        if len(parts) > 1 and parts[-1] in (Part("re"), Part("im")):
            whole = re.search(rf"\b{parts[-2].name}\b(?!%|\(.*?\)%)", self.code)
            if whole or meaning or (entity and "complex" in entity.type):
                return tree.Half(Ref(parts[:-1]), parts[-1].name)
        return Ref(parts)

    def extend(self, selector: Ref, parts: tuple[Part, ...]) -> tuple[Part, ...]:
        """What the associate name that starts `parts` stands for, with the rest."""
        given = parts[0].args
        if given is None or selector.args is None:
            return selector.with_args(given or selector.args).parts + parts[1:]
        if sum(isinstance(arg, Range) for arg in selector.args) != len(given):
            raise self.refuse(f"{parts[0].name} has no simple section as its selector: use that")
        rest, args = list(given), list(selector.args)
        for axis, outer in enumerate(args):
            if isinstance(outer, Range):
                bound = intrinsics.bind(
                    "lbound", (selector.with_args(None), tree.integer(axis + 1))
                )
                assert bound
                args[axis] = _within(outer, outer.first or bound, rest.pop(0))
        return selector.with_args(tuple(args)).parts + parts[1:]

    def unmarked(self, name: str) -> Refusal:
        return self.refuse(
            f"{name} is not a marked routine: put `!$davit routine` in it, keep it in this file or "
            "in a module that davit-loops compiles, and call it by its specific name"
        )

    def routine(self, name: str) -> Signature | None:
        found = self.names.find(self.scope, name)
        if isinstance(found, Signature):
            return found
        procedure = found.procedure if found else None
        unknown = not found or (found.rank == 0 and name not in self.scope.unit.dummies)
        if unknown and (not procedure or procedure.is_interface):
            procedure = self.names.externals.get(name)
        return self.sign(procedure) if procedure and procedure.is_marked else None

    def invoke(self, name: str, routine: Signature, args: tuple[Expr, ...]) -> tree.Invoke:
        names = [dummy.name for dummy in routine.dummies]
        given = dict(
            (arg.name, arg.value) if isinstance(arg, Keyword) else (dummy, arg)
            for dummy, arg in zip(names, args, strict=False)
        )
        if len(args) != len(names) or given.keys() != set(names):
            raise self.refuse(f"{name} takes the arguments ({', '.join(names)})")
        return tree.Invoke(name, routine, tuple(given[dummy] for dummy in names))

    def resolve_call(self, name: str, args: tuple[Expr, ...], entity: Entity | None) -> Expr | None:
        """None for an element or a section of an array."""
        if entity and not entity.is_procedure:
            if entity.rank != 0 or entity.type.startswith("character"):
                return None
        elif not entity and name in self.assigned:
            return None
        if routine := self.routine(name):
            return self.invoke(name, routine, args)
        defined = any(name in outer.functions for outer in self.scope.chain)
        dummy = entity and entity.scope and name in entity.scope.dummies
        shadowed = defined or dummy or (entity and entity.is_procedure)
        call = None if shadowed else intrinsics.bind(name, args)
        if call:
            self.built.intrinsics.setdefault(name, self.at.where)
            return call
        hidden = self.names.unseen(self.scope) or self.scope.chain[-1].kind == "submodule"
        if not entity and hidden:
            return None
        if defined:
            raise self.refuse(
                f"{name} is a statement function: make it an internal one, with `!$davit routine`"
            )
        if not entity and name in intrinsics.OTHERS:
            raise self.refuse(f"a kernel does not have the intrinsic {name}: write it out")
        raise self.unmarked(name)

    def variable(self, text: str) -> Ref | tree.Half:
        target = self.read(text)
        if not isinstance(target, Ref | tree.Half):
            raise self.refuse(f"`{text}` is not a variable")
        return target

    # Statements.

    def span(self, first: int, end: int) -> list[Stmt]:
        """The statements from number `first` up to `end`."""
        body: list[Stmt] = []
        while first < end:
            self.at = statement = self.outline.statements[first]
            self.scope = statement.scope
            body += self.labelled(statement)
            if statement.kind in ("do", "then", "select", "block", "associate"):
                if not statement.end:
                    raise self.refuse("this construct has no end")
                body += self.construct(statement, statement.end)
                first = statement.end.number
            elif statement.kind != "specification":
                body += self.simple(statement.kind, statement.parts)
            first += 1
        return body

    def labelled(self, statement: Statement) -> list[Stmt]:
        inside = statement.label and statement is not self.first
        return [tree.Label(statement.where, f"Label{statement.label}")] if inside else []

    def simple(self, kind: str, parts: tuple[str, ...]) -> list[Stmt]:
        where = self.at.where
        match kind, parts:
            case "assignment", (target, value):
                return [tree.Assign(where, self.variable(target), self.read(value))]
            case "masked", (mask, rest) if classify(rest)[0] == "assignment":
                target, value = classify(rest)[1]
                return [
                    tree.Assign(where, self.variable(target), self.read(value), self.read(mask))
                ]
            case "if", (condition, action):
                return [tree.If(where, self.read(condition[1:-1]), self.simple(*classify(action)))]
            case "call", (text,):
                return [tree.Call(where, self.call(text))]
            case "continue", _:
                return []
            case (("cycle" | "exit"), (name,)):
                return [tree.Goto(where, self.target_of(kind, name))]
            case "goto", (label,) if label.isdigit() and label.lstrip("0") in self.labels:
                return [tree.Goto(where, f"Label{label.lstrip('0')}")]
            case "return", ("",) if self.first.kind == "start":
                return [tree.Goto(where, RETURN)]
            case ("return", _) | ("goto", (_,)) if kind == "return" or parts[0].isdigit():
                raise self.leaves(kind)
            case "marker", _ if self.at.text == "routine":
                return []
            case "marker", _:
                raise self.refuse("this loop is already inside a kernel: remove its marker")
        raise self.refuse(
            _CURES.get(kind, "this statement cannot be part of a kernel: move it out of the loop")
        )

    def leaves(self, how: str) -> Refusal:
        return self.refuse(
            f"this {how} leaves the marked loop, whose iterations run at the same time: set a flag "
            "with reduction(.or.: flag), and test it after the loop"
        )

    def target_of(self, kind: str, name: str) -> str:
        construct = self.at.parent
        while construct and not (construct.name == name if name else construct.kind == "do"):
            construct = construct.parent
        if not construct or construct.number < self.first.number + (kind == "exit"):
            raise self.leaves(kind)
        return f"{kind.title()}{construct.number - self.first.number}"

    def call(self, text: str) -> tree.Invoke:
        ref = parse.expression(text, self.at.where)
        routine = self.routine(ref.key) if isinstance(ref, Ref) else None
        if not isinstance(ref, Ref) or not routine:
            raise self.unmarked(text.partition("(")[0])
        return self.invoke(ref.key, routine, self.resolve_all(ref.args or ()))

    def construct(self, opener: Statement, end: Statement) -> list[Stmt]:
        number = opener.number - self.first.number
        body: list[Stmt] = []
        if opener.kind == "do":
            body.append(self.loop(opener, end))
        elif opener.kind in ("then", "select"):
            body += self.branches(opener, end)
        else:
            self.enter(opener, body)
            body += self.span(opener.number + 1, end.number)
        if opener.kind not in ("do", "then"):
            body = [tree.Group(opener.where, body)]
        if opener.kind != "do":
            body += self.labelled(end)
        return [*body, tree.Label(end.where, f"Exit{number}")]

    def enter(self, opener: Statement, body: list[Stmt]) -> None:
        assert opener.inner
        if opener.kind == "block":
            self.scope = opener.inner
            if opener.inner.uses:
                raise self.refuse("a block in a kernel cannot use a module: do so in the procedure")
            for entity in opener.inner.entities.values():
                self.declare(entity, self.fresh("davit_local"))
            return
        for item in split(opener.parts[0][1:-1]):
            name, _, text = item.partition("=>")
            selector = self.read(text)
            if isinstance(selector, Ref):
                selector = Ref(tuple(self.hold_part(part, body) for part in selector.parts))
            else:
                selector = self.hold(selector, body)
            self.meanings[opener.inner.declare(name)] = selector

    def hold_part(self, part: Part, body: list[Stmt]) -> Part:
        """Subscripts keep their values, unless the text shows that they do anyway."""

        def steady(arg: Expr) -> bool:
            own = self.outline.statements[self.at.number + 1 : (self.at.end or self.at).number]
            inside = "\n".join(one.text for one in own)
            return all(
                ref.args is None
                and not re.search(rf"{ref.head}=(?!=)|call.*\b{ref.head}\b", inside)
                and not ref.head.startswith("davit_")
                for ref in tree.find(Ref, arg)
            ) and not any(tree.find(tree.Invoke, arg))

        if part.args is None:
            return part
        return Part(part.name, tuple(a if steady(a) else self.hold(a, body) for a in part.args))

    def branches(self, opener: Statement, end: Statement) -> list[Stmt]:
        before: list[Stmt] = []
        selector = None
        if opener.kind == "select":
            if not opener.text.startswith("selectcase"):
                raise self.refuse("a kernel has no polymorphism: select before the loop")
            selector = self.read(opener.parts[0][1:-1])
            if any(tree.find(tree.Invoke, selector)):
                selector = self.hold(selector, before)
        heads = opener.branches if selector else [opener, *opener.branches]
        arms: list[tuple[Where, Expr | None, list[Stmt]]] = []
        for head, after in zip(heads, [*heads[1:], end], strict=False):
            self.at, self.scope = head, head.scope
            text = head.parts[0] if head.parts else ""
            test = None
            if text:
                test = self.case(selector, text) if selector else self.read(text[1:-1])
            arms.append((head.where, test, self.span(head.number + 1, after.number)))
        chain = [one for _, test, body in arms if not test for one in body]
        for where, test, body in reversed(arms):
            chain = [tree.If(where, test, body, chain)] if test else chain
        return before + chain

    def case(self, selector: Expr, values: str) -> Expr:
        tests: list[Expr] = []
        for value in split(values[1:-1]):
            bounds = split(value, ":")
            signs = ("==",) if len(bounds) == 1 else (">=", "<=")
            pairs = [(s, self.read(b)) for s, b in zip(signs, bounds, strict=False) if b]
            tests.append(_joined(".and.", [Operation(s, (selector, b)) for s, b in pairs]))
        return _joined(".or.", tests)

    def loop(self, opener: Statement, end: Statement) -> Stmt:
        where, control = opener.where, opener.parts[1]
        heads: list[tree.Do] = []
        mask: Expr | None = None
        if control.startswith("concurrent("):
            heads, mask = self.concurrent(opener)
        elif control.startswith("while("):
            mask = self.read(control[len("while") :])
        elif control:
            name, _, bounds = control.partition("=")
            index = self.variable(name)
            if not isinstance(index, Ref) or index.args:
                raise self.refuse(f"{name} stands for an element: give the loop a plain index")
            heads = [tree.Do(where, index, *self.bounds(split(bounds), opener), [])]
        if end.kind == "end" and end.closes[0] is opener:
            body = self.span(opener.number + 1, end.number) + self.labelled(end)
        else:
            body = self.span(opener.number + 1, end.number + 1)
        body.append(tree.Label(end.where, f"Cycle{opener.number - self.first.number}"))
        if not heads:
            return tree.While(where, mask, body)
        body = [tree.If(where, mask, body)] if mask else body
        for head in reversed(heads):
            head.body, body = body, [head]
        return heads[0]

    def bounds(self, texts: list[str], opener: Statement) -> tuple[Expr, Expr, Expr]:
        if len(texts) not in (2, 3) or not all(texts):
            raise self.refuse("a loop needs a first index, a last, and perhaps a step")
        first, last, step = (
            tree.OnHost(text)
            if opener is self.first and not re.fullmatch(r"[-+]?\d+", text)
            else self.read(text)
            for text in [*texts, "1"][:3]
        )
        return first, last, step

    def concurrent(self, opener: Statement) -> tuple[list[tree.Do], Expr | None]:
        type_, items, clauses = concurrent_header(opener.parts[1])
        self.built.portable &= not type_ and not clauses
        if opener is self.first:
            self.built.clauses.append(clauses)
        elif re.search(r"local\(|local_init\(|reduce\(", clauses):
            raise self.refuse("only the marked loop may have local or reduce: move them there")
        assert opener.inner
        heads, masks = [], []
        for item in items:
            name, _, bounds = item.partition("=")
            if name not in opener.inner.entities or bounds.startswith("="):
                masks.append(item)
                continue
            first, last, step = self.bounds(split(bounds, ":"), opener)
            own_type = self.spell(type_ or f"integer(kind({name}))")
            index = self.declare(opener.inner.entities[name], self.fresh("davit_local"))
            index.type = own_type
            heads.append(tree.Do(opener.where, Ref.to(index.name), first, last, step, [], True))
        if not heads or len(masks) > 1:
            raise self.refuse("cannot read the indices of this do concurrent")
        self.scope = opener.inner
        return heads, self.read(masks[0]) if masks else None


def _joined(operator: str, tests: list[Expr]) -> Expr:
    joined = tests[0] if tests else Literal("logical", ".true.")
    for test in tests[1:]:
        joined = tree.operation(operator, joined, test)
    return joined


def _within(outer: Range, first: Expr, inner: Expr) -> Expr:
    """A subscript of a section, as one of its array."""
    step = outer.step or tree.integer(1)

    def at(index: Expr) -> Expr:
        offset = tree.operation("*", tree.operation("-", index, tree.integer(1)), step)
        return tree.operation("+", first, offset)

    if not isinstance(inner, Range):
        return at(inner)
    return Range(
        at(inner.first) if inner.first else first,
        at(inner.last) if inner.last else outer.last,
        tree.operation("*", step, inner.step) if inner.step else step,
    )
