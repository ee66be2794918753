"""The clauses of `!$davit loop`."""

import re
from dataclasses import dataclass, field

from . import parse
from .scopes import GROUP
from .source import Refusal, Where, flat, split
from .tree import Ref

REDUCTIONS = {"+": "SUM", "max": "MAX", "min": "MIN", ".or.": "MAX", ".and.": "MIN"}


@dataclass
class Clauses:
    where: Where
    collapse: int | None = None
    stream: str = ""
    private: dict[str, Ref] = field(default_factory=dict)
    reductions: dict[Ref, str] = field(default_factory=dict)

    def read(self, text: str, of_concurrent: bool = False) -> None:
        """`text` is squeezed. A do concurrent has other words for the same things."""
        words = {"local": "private", "reduce": "reduction", "shared": "", "default": ""}
        while text := text.lstrip(","):
            found = re.match(rf"(\w+){GROUP}", flat(text))
            name = found[1] if found else text
            name = words.get(name, name) if of_concurrent else name
            if not found or name not in ("collapse", "private", "reduction", "stream", ""):
                raise Refusal(
                    self.where,
                    f"cannot read the clause `{text[:80]}`: there are collapse(n), private(list), "
                    "reduction(op: list) and stream(s)",
                )
            self._add(name, text[found.end(1) + 1 : found.end() - 1])
            text = text[found.end() :]

    def _add(self, name: str, inside: str) -> None:
        if name == "collapse":
            if inside not in ("1", "2", "3") or self.collapse:
                raise Refusal(self.where, "give collapse once, with 1, 2 or 3")
            self.collapse = int(inside)
        elif name == "stream":
            if self.stream:
                raise Refusal(self.where, "give stream once")
            self.stream = str(parse.expression(inside, self.where))
        elif name == "private":
            for variable in self._variables(inside):
                self.private[variable.key] = variable
        elif name == "reduction":
            operator, _, listed = inside.partition(":")
            if operator not in REDUCTIONS:
                raise Refusal(
                    self.where, "write reduction(op: list), where op is +, max, min, .and. or .or."
                )
            self.reductions.update(dict.fromkeys(self._variables(listed), operator))

    def _variables(self, text: str) -> list[Ref]:
        variables = []
        for item in split(text) or [""]:
            variable = parse.expression(item, self.where)
            if not isinstance(variable, Ref) or variable.args is not None:
                raise Refusal(self.where, f"`{item}` is not a whole variable: list one that is")
            if variable in self.reductions or variable.key in self.private:
                raise Refusal(self.where, f"{variable} is listed twice: keep one")
            variables.append(variable)
        return variables
