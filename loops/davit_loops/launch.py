"""The Fortran that all parts of a kernel share: their text, their operands, their routines."""

from dataclasses import dataclass, field

from . import tree
from .build import Built
from .operands import LOOP, Code, Hint, Operands, c_int, quoted
from .scopes import Names, Scope
from .signatures import Signature
from .source import Where
from .tree import Expr, Ref
from .uses import Uses

MODULE = "use davit_loops_m"
NO_MODULE = Hint(
    "davit_loops_m",
    "a file with markers needs Davit's modules: compile it with "
    "$(pkg-config --cflags davit-fortran)",
)


@dataclass
class Part:
    """A nest or a routine, translated."""

    name: str
    where: Where
    text: list[str]
    operands: Operands
    routines: list[Signature] = field(default_factory=list)

    def imports(self, scope: Scope) -> list[Code]:
        own = {outer.name for outer in scope.chain if outer.kind == "module"}
        lines = [Code(MODULE, self.where, NO_MODULE)]
        for routine in self.routines:
            if routine.module and routine.module not in own:
                lines.append(Code(f"use {routine.module}, only: {routine.companion}", self.where))
        return lines

    def externals(self) -> list[Code]:
        outside = [routine for routine in self.routines if not routine.host]
        return [Code(f"external :: {routine.companion}", self.where) for routine in outside]

    def calls(self) -> list[Code]:
        return [Code(f"call {one.companion}({LOOP})", self.where) for one in self.routines]

    def handover(self) -> list[Code]:
        # The compiler may take a backslash for an escape.
        file = "".join("?" if c == "\\" or c < " " else c for c in self.where.file)
        head = f"{LOOP}, {quoted(self.name)}, {quoted(file)}, {c_int(self.where.line)}"
        lines = [f"if (davit_loop_part({head})) then"]
        lines += [f"call davit_loop_text({LOOP}, {quoted(line)})" for line in self.text]
        return [Code(line, self.where) for line in [*lines, "end if"]] + self.operands.passes()


def routines_in(*exprs: Expr) -> list[Signature]:
    return list(dict.fromkeys(call.routine for call in tree.find(tree.Invoke, *exprs)))


def expressions_of(body: list[tree.Stmt]) -> list[Expr]:
    return [expr for statement in tree.statements(body) for expr in statement.expressions()]


def note_ranks(uses: Uses, names: Names, scope: Scope, refs: list[Ref]) -> None:
    """Adds what the file's declarations say to what the subscripts do."""
    for ref in refs:
        entity = names.entity(scope, ref.head) if len(ref.parts) == 1 else None
        if entity and entity.rank is not None and not entity.is_procedure:
            uses.ranks.setdefault(ref.key, entity.rank)


def shared_role(key: str, uses: Uses, names: Names, scope: Scope) -> str:
    entity = names.entity(scope, key)
    assumed = entity and entity.dims.endswith("*") and "parameter" not in entity.attributes
    return ("WRITE" if key in uses.written else "READ") + ("_ON" if assumed else "")


def guards(built: Built, names: Names, scope: Scope, done: set[tuple[str, str]]) -> list[Code]:
    """Has the compiler confirm that no module hides an intrinsic which the kernel calls."""
    lines = []
    for use in names.unseen(scope) + names.ancestors(scope):
        new = {name: at for name, at in built.intrinsics.items() if (use.raw, name) not in done}
        done.update((use.raw, name) for name in new)
        checks = [
            Code(
                f"intrinsic :: {name}",
                where,
                Hint(
                    "(?i)use.associated|intrinsic",
                    f"the loop takes {name} for the intrinsic: if module {use.module} has its own, "
                    "list what you need of that module after `only:`",
                ),
            )
            for name, where in new.items()
            if not name.startswith("ieee_")
        ]
        if checks:
            where = checks[0].where
            lines += [Code("block", where), Code(use.raw, where), *checks, Code("end block", where)]
    return lines
