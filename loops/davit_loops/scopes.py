"""What a file says about its names. Types stay text: only the compiler needs to know them."""

import re
from dataclasses import dataclass, field

from .signatures import SideFiles, Signature
from .source import flat, split, squeeze, unquoted

NAME = r"[a-z][\w$]*"
GROUP = r"\(~*\)"  # parentheses, in a flat text
TYPE = (
    r"(?:(?:integer|real|complex|logical|character)(?:\*\d+|\*?" + GROUP + ")?"
    r"|doubleprecision|doublecomplex|byte|(?:type|class|procedure)" + GROUP + ")"
)
_ATTRIBUTES = (
    "allocatable|asynchronous|contiguous|dimension|external|intrinsic|optional|pointer|private"
    "|protected|public|save|target|value|volatile|intent" + GROUP
)
# These export no name of an intrinsic procedure, and no marked routine.
_KNOWN_MODULES = re.compile(r"iso_\w+|ieee_\w+|omp_lib|openacc|mpi|mpi_f08|davit|davit_mpi")


@dataclass(eq=False)
class Entity:
    name: str
    scope: "Scope | None"  # None if it comes from a module in another file
    type: str = ""
    dims: str = ""
    value: str = ""
    attributes: set[str] = field(default_factory=set)
    procedure: "Scope | None" = None

    @property
    def rank(self) -> int | None:
        if self.scope is None or self.scope.kind == "associate" or self.dims == "..":
            return None
        return len(split(self.dims))

    @property
    def is_polymorphic_array(self) -> bool:
        return self.type.startswith("class") and bool(self.dims)

    @property
    def is_procedure(self) -> bool:
        return bool(self.procedure or "external" in self.attributes) or "procedure" in self.type


@dataclass
class Use:
    raw: str
    module: str
    only: bool
    renames: dict[str, str]  # from the local name

    def original(self, name: str) -> str | None:
        if name in self.renames:
            return self.renames[name]
        return None if self.only or name in self.renames.values() else name


@dataclass(eq=False)
class Scope:
    kind: str  # module, submodule, program, procedure, block, associate or index
    name: str
    parent: "Scope | None"
    first: int  # the numbers of its statements
    last: int = -1
    contains: int = -1
    prefix: str = ""
    ancestor: str = ""  # of a submodule
    result: str = ""  # of a function
    dummies: list[str] = field(default_factory=list)
    entities: dict[str, Entity] = field(default_factory=dict)
    uses: list[Use] = field(default_factory=list)
    implicit: list[str] = field(default_factory=list)
    commons: list[str] = field(default_factory=list)  # as statements, without dimensions
    access: dict[str, bool] = field(default_factory=dict)  # whether public; "" is the default
    functions: set[str] = field(default_factory=set)  # that may be statement functions
    has_begun: bool = False  # whether an executable statement has been seen
    saves_all: bool = False
    is_interface: bool = False
    is_marked: bool = False

    @property
    def chain(self) -> list["Scope"]:
        return [self, *self.parent.chain] if self.parent else [self]

    @property
    def unit(self) -> "Scope":
        """The procedure, program or module, if this is a construct in one."""
        inside = self.kind in ("block", "associate", "index")
        return self.parent.unit if inside and self.parent else self

    def declare(self, name: str) -> Entity:
        """The entities stay in an order in which they can be declared."""
        entity = self.entities.pop(name) if name in self.entities else Entity(name, self)
        self.entities[name] = entity
        return entity

    def implicit_type(self, name: str) -> str:
        for text in (squeeze(raw) for outer in self.chain for raw in outer.implicit):
            for item in split(text.removeprefix("implicit")):
                type_, _, letters = item[:-1].rpartition("(")
                ranges = letters.split(",") if type_ != "none" else []
                if type_ and any(one[:1] <= name[0] <= one[-1:] for one in ranges):
                    return type_
        return "integer" if "i" <= name[0] <= "n" else "real"

    def exports(self, name: str) -> bool:
        return self.access.get(name, self.access.get("", True))

    def read(self, text: str, raw: str) -> bool:
        """Takes in a statement if it is a specification."""
        shape = flat(text)
        if found := re.match(rf"use(?:,(?:non_)?intrinsic)?(?:::)?({NAME})(,only:|,|$)", shape):
            pairs = [item.partition("=>") for item in split(text[found.end() :])]
            renames = {local: original or local for local, _, original in pairs}
            self.uses.append(Use(raw.strip(), found[1], found[2] == ",only:", renames))
        elif shape.startswith("implicit"):
            self.implicit.append(raw.strip())
        elif found := re.match(rf"({TYPE}|enumerator)(?:(,.*?)?::)?(?=[a-z])", shape):
            attributes = split(text[found.start(2) + 1 : found.end(2)]) if found[2] else []
            self._declare_all(text[found.end() :], attributes, text[: found.end(1)])
        elif shape in ("private", "public"):
            self.access[""] = shape == "public"
        elif shape == "save":
            self.saves_all = True
        elif found := re.match(rf"({_ATTRIBUTES})(?:::)?", shape):
            self._declare_all(text[found.end() :], [text[: found.end(1)]])
        elif shape.startswith("parameter("):
            self._declare_all(text[len("parameter(") : -1], ["parameter"])
        elif re.fullmatch(rf"entry{NAME}(?:{GROUP}\w*)*", shape):
            for name in re.findall(NAME, unquoted(text[len("entry") :]).replace(")result(", ",")):
                self.entities.setdefault(name, Entity(name, self)).attributes.add("entry")
        elif found := re.match("common|namelist|equivalence|data", shape):
            self._read_storage(found[0], text[found.end() :])
        else:
            return shape.startswith(("import", "bind(", "enum,", "endenum", "format("))
        return True

    def _read_storage(self, keyword: str, rest: str) -> None:
        if keyword == "common":
            self.commons.append("common " + flat(rest).replace("~", "").replace("()", ""))
            self._declare_all(re.sub(r"/\w*/", ",", rest), ["common"])
            return
        names = re.sub(r"/[^/]*/", ",", rest)
        for name in re.findall(rf"(?<![\w%]){NAME}", names):
            if keyword != "namelist" or name in self.entities:
                self.entities.setdefault(name, Entity(name, self)).attributes.add(keyword)

    def _declare_all(self, items: str, attributes: list[str], type_: str = "") -> None:
        for item in split(items):
            found = re.match(rf"({NAME})({GROUP})?(?:\[~*\])?(?:\*[\d(~)]+)?(=>?|/)?", flat(item))
            if not found:
                continue
            for access in {"public", "private"} & set(attributes):
                self.access[found[1]] = access == "public"
                if not type_:
                    break
            else:
                self._declare_one(item, found, attributes, type_)

    def _declare_one(
        self, item: str, found: re.Match[str], attributes: list[str], type_: str
    ) -> None:
        entity = self.declare(found[1])
        entity.type = type_ or entity.type
        entity.attributes.update(attributes)
        for attribute in attributes:
            if attribute.startswith("dimension("):
                entity.dims = attribute[len("dimension(") : -1]
        if found[2]:
            entity.dims = item[found.start(2) + 1 : found.end(2) - 1]
        if found[3]:
            entity.value = item[found.end() :].removesuffix("/")
        if type_ == "enumerator":
            entity.attributes.add("parameter")


class Names:
    """Finds what a name stands for, as far as the file and the side files tell."""

    def __init__(self, side_files: SideFiles) -> None:
        self.side_files = side_files
        self.modules: dict[str, Scope] = {}
        self.externals: dict[str, Scope] = {}
        self.indirect: dict[str, set[bool]] = {}  # of components: pointer or allocatable?
        self.polymorphic: set[str] = set()  # the components that are polymorphic arrays

    def _module(self, use: Use, scope: Scope) -> Scope | None:
        module = self.modules.get(use.module)
        return module if module and 0 <= module.last < scope.first else None

    def _find_in(self, scope: Scope, name: str) -> Entity | Signature | None:
        if name in scope.entities:
            return scope.entities[name]
        for use in scope.uses:
            original = use.original(name)
            if original is None:
                continue
            found: Entity | Signature | None
            if module := self._module(use, scope):
                found = self._find_in(module, original) if module.exports(original) else None
            else:
                found = self.side_files.read(use.module).get(original)
            if found:
                return found
            if name in use.renames and not (use.module.startswith("ieee_") and name == original):
                return Entity(name, None)
        return None

    def find(self, scope: Scope, name: str) -> Entity | Signature | None:
        return next(filter(None, (self._find_in(outer, name) for outer in scope.chain)), None)

    def entity(self, scope: Scope, name: str) -> Entity | None:
        found = self.find(scope, name)
        return found if isinstance(found, Entity) else None

    def unseen(self, scope: Scope) -> list[Use]:
        """The use statements that bring in names which the file does not show."""
        return [use for outer in scope.chain for use in outer.uses if self._hides(use, outer)]

    def ancestors(self, scope: Scope) -> list[Use]:
        """Stands for the module of a submodule, if that is in another file."""
        module = scope.chain[-1].ancestor
        return [Use(f"use {module}", module, False, {})] if module else []

    def _hides(self, use: Use, scope: Scope) -> bool:
        if use.only or _KNOWN_MODULES.fullmatch(use.module):
            return False
        module = self._module(use, scope)
        return bool(self.unseen(module)) if module else True

    def routines_of(self, module: Scope) -> dict[str, Scope | Signature]:
        """The marked routines that a module exports, its own or not."""
        names = set(module.entities)
        for use in module.uses:
            inner = self._module(use, module)
            names.update(self.routines_of(inner) if inner else self.side_files.read(use.module))
            names.update(use.renames)
        routines: dict[str, Scope | Signature] = {}
        for name in sorted(filter(module.exports, names)):
            found = self._find_in(module, name)
            if isinstance(found, Signature):
                routines[name] = found
            elif found and found.procedure and found.procedure.is_marked:
                routines[name] = found.procedure
        return routines
