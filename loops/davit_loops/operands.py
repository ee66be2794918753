"""What the host passes to a kernel, and the Fortran that passes it."""

import re
from dataclasses import dataclass

from .build import Local
from .scopes import NAME, Names, Scope
from .source import Where, flat
from .tree import Ref
from .uses import Access

LOOP = "davit_loop"  # the variable that all calls of the run time take
_INDEX = "kind=DAVIT_LOOP_INDEX"


@dataclass(frozen=True)
class Hint:
    """Explains the error that a compiler gives, with such words, when a guess was wrong."""

    words: str
    text: str

    def applies(self, report: str) -> bool:
        return bool(re.search(self.words, report))


@dataclass
class Code:
    """A generated statement."""

    text: str
    where: Where
    hint: Hint | None = None


def quoted(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def c_int(value: int) -> str:
    """It stays one under -fdefault-integer-8."""
    return f"{value}_DAVIT_LOOP_INT"


@dataclass
class Operand:
    name: str  # in the kernel
    label: str  # in messages
    text: str  # in Fortran
    role: str
    where: Where
    form: str  # scalar, array, whole (of any rank, without bounds), or value (an expression)
    rank: int = 0
    access: Access | None = None


class Operands:
    def __init__(self, names: Names, scope: Scope, locals_: dict[str, Local]) -> None:
        self.names, self.scope, self.locals = names, scope, locals_
        self.by_text: dict[str, Operand] = {}
        self.samples: list[Code] = []
        self.checks: list[Code] = []
        self._taken: set[str] = set()

    def add(self, text: str, role: str, form: str, where: Where, stem: str = "") -> Operand:
        """Fortran's names are in lower case here, so those with capitals are free."""
        if text not in self.by_text:
            label = self.locals[text].entity.name if text in self.locals else text
            words = re.findall(r"[a-z]\w*", flat(label).replace("$", "")) or ["x"]
            stem = (stem or words[0] + "".join(word.title() for word in words[1:]))[:64]
            name = stem + ("_" if stem + "_" not in self._taken else f"N{len(self._taken)}_")
            self._taken.add(name)
            label = re.sub(r"[^\w%(),:$ +*-]", " ", label)
            self.by_text[text] = Operand(name, label, text, role, where, form)
        return self.by_text[text]

    def type_of(self, fortran: str, where: Where) -> str:
        """The C type for a Fortran one, of which the host passes a sample."""
        text = f"davit_{fortran}"
        if text not in self.by_text:
            sample = f"davit_type{len(self.samples) + 1}"
            self.samples.append(Code(f"{fortran} :: {sample}", where))
            stem = "".join(word.title() for word in re.findall(r"[a-z0-9]+", fortran)[:3])
            operand = self.add(text, "TYPE", "scalar", where, stem)
            operand.text, operand.label = sample, re.sub(r"[^\w() =]", " ", fortran)
        return self.by_text[text].name + "T"

    def declarations(self, dummies: list[str]) -> list[Code]:
        """Stand-ins for the locals, of which only the types and bounds count, and the samples."""
        codes = []
        for local in self.locals.values():
            dims = ",".join("1" * local.rank) if local.name in dummies else local.dims
            entity = f"{local.name}({dims})" if dims else local.name
            constant = f", parameter :: {entity} = {local.value}"
            codes.append(
                Code(local.type + (constant if local.value else f" :: {entity}"), local.where)
            )
        return codes + self.samples

    def passes(self) -> list[Code]:
        return self.checks + [line for one in self.by_text.values() for line in self._guarded(one)]

    def _guarded(self, operand: Operand) -> list[Code]:
        """An optional argument that is absent has no bounds to ask for."""
        lines = self._pass(operand)
        asked = re.sub(r"present\([\w$]+\)", "", operand.text)
        entities = (
            self.names.entity(self.scope, n) for n in re.findall(rf"(?<![%\w]){NAME}", asked)
        )
        optional = [entity for entity in entities if entity and "optional" in entity.attributes]
        if not optional or operand.role not in ("READ", "WRITE", "READ_ON", "WRITE_ON"):
            return lines
        category = re.match("real|complex|logical|double", optional[0].type)
        type_ = category[0].replace("double", "real") if category else "integer"
        kind = f"(kind({operand.text}))"
        if operand.text != optional[0].name:
            # Of an expression or a component, only the kind is known.
            type_, kind = ("integer", "") if operand.form == "value" else ("real", kind)
        absent = (
            f"call davit_loop_absent({_head(operand)}, davit_sample, "
            f"{c_int(operand.rank if operand.form == 'array' else 0)})"
        )
        present = " .and. ".join(f"present({entity.name})" for entity in optional)
        around = [f"if ({present}) then", "else", "block", f"{type_}{kind} :: davit_sample", absent]
        before, *after = (Code(text, operand.where) for text in [*around, "end block", "end if"])
        return [before, *lines, *after]

    def _pass(self, operand: Operand) -> list[Code]:
        text, head, where = operand.text, _head(operand), operand.where
        if operand.form == "scalar":
            cure = "list it in private()" if operand.role == "PRIVATE" else "give it subscripts"
            why = f"the loop takes {operand.label} for a scalar: if it is an array, {cure}"
            hint = Hint("again", why) if operand.role != "TYPE" else None
            return [Code(f"call davit_loop_scalar({head}, {text}, {text})", where, hint)]
        if operand.form == "value":
            call = f"call davit_loop_scalar({head}, davit_value, davit_value)"
            return [
                Code(x, where)
                for x in (f"associate (davit_value => {text})", call, "end associate")
            ]
        if operand.form == "whole":
            return [Code(f"call davit_loop_array({head}, {text})", where)]
        if operand.access and operand.access.varies >= 0:
            return _pass_components(operand, operand.access)
        call = f"call davit_loop_array({head}, {text}, lbound({text}, {_INDEX}))"
        return [Code(call, where, not_an_array(operand.label))]


def not_an_array(label: str) -> Hint:
    return Hint(
        "(?i)lbound|requires an argument list|generic",
        f"the loop takes {label} for an array: if it is a function, put `!$davit routine` in it, "
        "compile its module with davit-loops, and call it by its specific name",
    )


def _head(operand: Operand) -> str:
    return f"{LOOP}, DAVIT_LOOP_{operand.role}, {quoted(operand.name + ' ' + operand.label)}"


def _pass_components(operand: Operand, access: Access) -> list[Code]:
    head, parts, at = _head(operand), access.whole.parts, access.varies
    outer = str(Ref(parts[: at + 1]))

    def element(subscripts: str) -> str:
        return "%".join([f"{outer}({subscripts})", *map(str, parts[at + 1 :])])

    if access.selector:
        member = element("davit_member")
        lines = [
            "block",
            "integer(DAVIT_LOOP_INDEX) :: davit_member",
            f"do davit_member = lbound({outer}, 1), ubound({outer}, 1)",
            f"call davit_loop_array({head}, {member}, lbound({member}, {_INDEX}), davit_member)",
            "end do",
            f"call davit_loop_absent({head}, rank={c_int(operand.rank)})",
            "end block",
        ]
        return [Code(line, operand.where) for line in lines]
    hint = Hint(
        "(?i)nonzero rank|part reference",
        f"the loop selects {operand.label} by an index of its own, so that component must have a "
        "fixed size; otherwise run the loop over that index on the host, around the marked one",
    )
    lines, text = [], operand.text
    axes = range(1, operand.rank - access.inner_rank + 1)
    if inner_rank := access.inner_rank:
        first = element(", ".join(f"lbound({outer}, {k})" for k in axes))
        lines.append(f"call davit_loop_inner({LOOP}, {first}, lbound({first}, {_INDEX}))")
        text += "(" + ", ".join(f"lbound({first}, {k + 1})" for k in range(inner_rank)) + ")"
    ends = (
        element(", ".join(f"{end}({outer}, {k})" for k in axes)) + text[len(operand.text) :]
        for end in ("lbound", "ubound")
    )
    filled = " .and. ".join(f"lbound({outer}, {k}) <= ubound({outer}, {k})" for k in axes)
    lines.append(f"if ({filled}) call davit_loop_ends({LOOP}, {', '.join(ends)})")
    lines.append(f"call davit_loop_array({head}, {text}, lbound({outer}, {_INDEX}))")
    return [Code(line, operand.where, hint) for line in lines]
