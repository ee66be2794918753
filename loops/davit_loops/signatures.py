"""What a caller knows of a marked routine, and the files that tell it to other sources.

A routine's text reaches the kernel at run time, through a companion procedure that is compiled
with it. So a side file holds no code that could go stale. The companion's name is a hash of the
signature, which makes the .mod file change, and its users rebuild, whenever the signature does.
"""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

VERSION = 1  # as in fortran/loops/loop.h
_SUFFIX = ".davit"


@dataclass(frozen=True)
class Dummy:
    name: str
    rank: int
    reads: bool  # the value that it comes with
    writes: bool
    defines: bool  # on every path


@dataclass(frozen=True)
class Signature:
    name: str
    module: str  # empty unless it is a procedure of a module
    host: str  # tells apart those of one name
    dummies: tuple[Dummy, ...]
    sees_arrays: bool  # whether it reads any that it is not given
    result_rank: int | None  # None for a subroutine

    @property
    def companion(self) -> str:
        digest = hashlib.sha256(repr((VERSION, self)).encode()).hexdigest()
        return f"davit_{self.name[:40].replace('$', '')}_{digest[:8]}"


class SideFiles:
    """NAME.davit lies beside NAME.mod, and is written before it."""

    def __init__(self, output: Path, search: list[Path]) -> None:
        self.output = output
        self.search = search
        self._known: dict[str, dict[str, Signature]] = {}

    def exists(self, module: str) -> bool:
        on_disk = (os.path.exists(place / (module + _SUFFIX)) for place in self.search)
        return bool(self._known.get(module)) or any(on_disk)

    def read(self, module: str) -> dict[str, Signature]:
        if module not in self._known:
            self._known[module] = self._load(module)
        return self._known[module]

    def _load(self, module: str) -> dict[str, Signature]:
        for place in self.search:
            path = place / (module + _SUFFIX)
            if os.path.exists(path):
                return _decode(path)
            if os.path.exists(place / (module + ".mod")):
                break
        return {}

    def keep(self, module: str, routines: dict[str, Signature], on_disk: bool) -> None:
        self._known[module] = routines
        if not on_disk:
            return
        path = self.output / (module + _SUFFIX)
        if not routines:
            path.unlink(missing_ok=True)
            return
        content = {"version": VERSION, "routines": {k: asdict(v) for k, v in routines.items()}}
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        partial.write_text(json.dumps(content, indent=1) + "\n", encoding="utf-8")
        partial.replace(path)


def _decode(path: Path) -> dict[str, Signature]:
    try:
        content = json.loads(path.read_bytes())
        if content["version"] != VERSION:
            raise ValueError
        return {
            name: Signature(**{**fields, "dummies": tuple(Dummy(**d) for d in fields["dummies"])})
            for name, fields in content["routines"].items()
        }
    except (ValueError, LookupError, TypeError, AttributeError):
        raise OSError(
            f"{path} is damaged, or from another version of davit-loops: compile its module again"
        ) from None
