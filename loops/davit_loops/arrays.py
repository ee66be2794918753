"""Small arrays within one iteration: their shapes, and the intrinsics that fold them."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from . import intrinsics, tree
from .tree import Intrinsic
from .values import Output, Values

UNKNOWN_RANK = 3  # the most that an array may have whose rank only the library knows


@dataclass
class Array:
    """Its elements are counted from 0. All texts are C."""

    rank: str
    extents: list[str]  # as many as it may have; 1 beyond its rank
    element: Callable[[list[str]], str]  # may add statements
    sample: str  # of the elements' type, and never evaluated
    strides: list[str] | None = None  # of a variable, in bytes
    lowers: list[str] | None = None  # of a whole variable

    def at(self, counters: list[str]) -> str:
        return self.element([*counters, *"0" * len(self.extents)][: len(self.extents)])

    def extent(self, axis: int) -> str:
        return self.extents[axis] if axis < len(self.extents) else "1"

    @property
    def size(self) -> str:
        return "(" + (" * ".join(self.extents) or "1") + ")"


def uniform(value: str) -> Array:
    return Array("0", [], lambda _: value, value)


def common_shape(arrays: list[Array]) -> tuple[str, list[str]]:
    """That of the first which is no scalar."""
    known = [array for array in arrays if array.rank.isdigit() and array.extents]
    if known:
        return known[0].rank, known[0].extents
    rank, extents = "0", list[str]()
    for array in reversed([array for array in arrays if array.extents]):
        others = [*extents, *"1" * UNKNOWN_RANK]
        extents = [f"({array.rank} ? {array.extent(k)} : {others[k]})" for k in range(UNKNOWN_RANK)]
        rank = f"({array.rank} ? {array.rank} : {rank})"
    return rank, extents


def flat_index(extents: list[str], counters: list[str]) -> str:
    index = "0"
    for extent, counter in reversed(list(zip(extents, counters, strict=True))):
        index = counter if index == "0" else f"{counter} + {extent} * ({index})"
    return index


def dense(data: str, rank: str, extents: list[str]) -> Array:
    strides = [
        " * ".join([f"(davit_index)sizeof *{data}", *extents[:k]]) for k in range(len(extents))
    ]
    return Array(
        rank, extents, lambda at: f"{data}[{flat_index(extents, at)}]", f"{data}[0]", strides
    )


@contextmanager
def loops(output: Output, extents: list[str]) -> Iterator[list[str]]:
    counters = [output.fresh("E") for _ in extents]
    with ExitStack() as stack:
        for counter, extent in reversed(list(zip(counters, extents, strict=True))):
            head = f"for (davit_index {counter} = 0; {counter} < {extent}; {counter}++)"
            stack.enter_context(output.braces(head))
        yield counters


def put_aside(output: Output, array: Array, mask: Array | None = None, room: str = "") -> Array:
    name = output.fresh("T")
    output.add(f"F_TYPE({array.sample}) {name}[{room or 'F_SPARE'}];")
    if not room:
        output.add(
            f'F_REQUIRE({array.size} <= F_SPARE, "an array expression needs too large a copy: '
            'assign it to a private array first");'
        )
    copy = dense(name, array.rank, array.extents)
    with loops(output, array.extents) as at, output.braces(f"if ({mask.at(at)})" if mask else ""):
        output.add(f"{copy.at(at)} = {array.at(at)};")
    return copy


class Folds:
    def __init__(self, values: Values, array: Callable[[tree.Expr], Array]) -> None:
        self.values, self.output, self.array = values, values.output, array

    def translate(self, call: Intrinsic) -> Array:
        first = self.array(call.args[0].value)
        if call.name == "transpose":
            extents = [first.extent(1), first.extent(0)]
            return Array("2", extents, lambda at: first.at(at[::-1]), first.sample)
        if call.name in ("dot_product", "matmul"):
            # The compiler refuses this type for logicals, whose product would be another.
            self.values.type_of(f"real(kind(real({call})))")
            return self._product(call.name, first, self.array(call.args[1].value))
        given = call.get("mask") if call.args[0].name != "mask" else None
        mask = self.array(given) if given else None
        integral = call.name in ("count", "maxloc", "minloc")
        type_ = self.values.type_of(intrinsics.result_type(call)) if integral else ""
        if call.name.endswith("loc"):
            self.output.add(
                f'F_REQUIRE({first.rank} == 1, "{call.name} takes an array of rank 1");'
            )
            place = self._fold(call.name, first, mask, type_)
            return uniform(place) if call.get("dim") else Array("1", ["1"], lambda _: place, place)
        if not call.get("dim"):
            return uniform(self._fold(call.name, first, mask, type_))
        return self._along(call, first, mask, type_)

    def _along(self, call: Intrinsic, whole: Array, mask: Array | None, type_: str) -> Array:
        axis = (tree.constant(call.get("dim")) or 0) - 1
        if not 0 <= axis < len(whole.extents):
            raise self.output.refuse(
                f"give {call.name} its dim as a number within the rank, and a mask as mask="
            )

        def line(array: Array, at: list[str]) -> Array:
            def element(along: list[str]) -> str:
                return array.at([*at[:axis], along[0], *at[axis:]])

            return Array("1", [whole.extents[axis]], element, array.sample)

        return Array(
            str(int(whole.rank) - 1) if whole.rank.isdigit() else f"({whole.rank} - 1)",
            whole.extents[:axis] + whole.extents[axis + 1 :],
            lambda at: self._fold(call.name, line(whole, at), mask and line(mask, at), type_),
            f"(({type_})0)" if type_ else whole.sample,
        )

    def _product(self, name: str, a: Array, b: Array) -> Array:
        sample = f"({a.sample} * {b.sample})"

        def total(extent: str, term: Callable[[str], str]) -> str:
            return self._fold("sum", Array("1", [extent], lambda at: term(at[0]), sample), None, "")

        if name == "dot_product":
            return uniform(total(a.extent(0), lambda k: f"(F_CONJ({a.at([k])}) * {b.at([k])})"))
        matrix = f"({a.rank} == 2)"

        def element(at: list[str]) -> str:
            def term(k: str) -> str:
                left = a.at([f"({matrix} ? {at[0]} : {k})", k])
                return f"({left} * {b.at([k, f'({matrix} ? {at[1]} : {at[0]})'])})"

            return total(b.extent(0), term)

        extents = [f"({matrix} ? {a.extent(0)} : {b.extent(1)})", f"({matrix} ? {b.extent(1)} : 1)"]
        return Array(f"({a.rank} + {b.rank} - 2)", extents, element, sample)

    def _fold(self, name: str, array: Array, mask: Array | None, type_: str) -> str:
        output = self.output
        total, other = output.fresh("T"), output.fresh("T")
        own = f"F_TYPE({array.sample})"
        start = {"product": "1", "all": "1", "minval": f"F_HUGE({own})"}.get(name, "0")
        if name == "maxval":
            start = f"-F_HUGE({own}) - F_IS_INTEGER({array.sample})"
        output.add(f"{type_ or own} {total} = {start};")
        if name.endswith(("val", "loc")) or name == "norm2":
            output.add(f"{own} {other} = {int(name == 'norm2')};")
        with (
            loops(output, array.extents) as at,
            output.braces(f"if ({mask.at(at)})" if mask else ""),
        ):
            x = output.let(array.at(at))
            beats = f"{x} {'>' if name.startswith('max') else '<'}"
            if name.endswith("val"):
                output.add(f"if (!{other} || {beats} {total} || {total} != {total}) {total} = {x};")
                output.add(f"{other} = 1;")
            elif name.endswith("loc"):
                better = f"!{total} || {beats} {other} || ({other} != {other} && {x} == {x})"
                output.add(f"if ({better}) {total} = ({type_})({at[0]} + 1), {other} = {x};")
            elif name == "norm2":
                output.add(f"F_NORM({total}, {other}, {x});")
            else:
                sign = {"product": "*", "any": "||", "all": "&&"}.get(name, "+")
                output.add(f"{total} = {total} {sign} {'!!' if name == 'count' else ''}{x};")
        return output.let(f"{other} * sqrt({total})") if name == "norm2" else total
