"""Writes a Fortran program of random loop nests, each marked and not, which compares the two.

    nests.py SEED COUNT

Every expression carries a bound of its size, so that none overflows. All results must be equal,
but for those of math functions and real sums.
"""

import random
import sys
from typing import NamedTuple

KINDS = {"i": (1, 2, 4, 8), "r": (4, 8), "c": (4, 8), "l": (1, 4)}
TYPES = [f"{family}{kind}" for family, kinds in KINDS.items() for kind in kinds]
WORDS = {"i": "integer", "r": "real", "c": "complex", "l": "logical"}
LIMITS = {"i1": 120, "i2": 30000, "i4": 2e9, "i8": 1e18, "r4": 1e15, "r8": 1e15}
LIMITS |= {"c4": 1e8, "c8": 1e8, "l1": 1, "l4": 1}
EXTENTS = (9, 7, 6)
HELD = 11  # the most that a variable holds
AWKWARD = ["double", "new", "class", "size", "x1e", "gamma", "y0", "do", "free", "if", "long", "t_"]
POWER, PRODUCT, SUM, TEST, NOT, AND, OR, EQV = range(1, 9)


class Value(NamedTuple):
    text: str
    bound: float = 1
    level: int = 0

    def within(self, level):
        return self.text if self.level <= level else f"({self.text})"


def declared(type_):
    return f"{WORDS[type_[0]]}({type_[1]})"


class Nest:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.pick, self.between = self.random.choice, self.random.randint
        self.axes = self.random.sample(range(3), self.between(1, 3))
        self.shift = [self.between(-5, 5) for _ in range(3)]
        self.fixed = [self.between(2, extent - 1) for extent in EXTENTS]
        self.arrays = {}
        for name in (f"{way}_{type_}" for way in ("in", "out") for type_ in TYPES):
            style = self.pick(["component", "explicit", "assumed"])
            lower = [0, -2, 3] if style == "component" else self.lower_bounds()
            self.arrays[name] = style, lower
        self.used = set()
        self.scalars = {}
        self.serial = []
        self.count = 0

    def chance(self, share):
        return self.random.random() < share

    def lower_bounds(self):
        return [40, -30, 2] if self.chance(0.3) else [self.between(-4, 18) for _ in range(3)]

    def element(self, name, offsets=True):
        self.used.add(name)
        style, lower = self.arrays[name]
        subscripts = []
        for axis in range(3):
            offset = lower[axis] - 1 + (self.between(-1, 1) if offsets else 0)
            if axis in self.axes:
                subscripts.append(f"{'ijk'[axis]}{offset - self.shift[axis]:+}".removesuffix("+0"))
            elif offsets and self.serial and self.chance(0.5):
                subscripts.append(f"modulo({self.pick(self.serial)}, 5){lower[axis]:+}")
            else:
                subscripts.append(str(offset + self.fixed[axis]))
        return f"{'d%' * (style == 'component')}{name}({', '.join(subscripts)})"

    def variable(self, type_):
        choices = [name for name, own in self.scalars.items() if own == type_]
        choices += [f"d%s_{type_}", f"table_{type_}({self.between(-1, 2)})"]
        if type_ == "i4":
            choices += [*self.serial, *("ijk"[axis] for axis in self.axes)]
        return Value(self.pick(choices) if self.chance(0.55) else self.element(f"in_{type_}"), 15)

    def literal(self, type_):
        family, kind = type_
        if family == "l":
            return Value(f"{self.pick(['.true.', '.FALSE.'])}_{kind}")
        if self.chance(0.3):
            return Value(f"p_{type_}", HELD)
        if family == "i":
            return Value(str(self.between(0, 9)) + (f"_k{kind}" if kind != "4" else ""), 9)
        digits = self.pick(["0.1", "1.7", ".3", "2.", "7.25", "3.3333333333333333"])
        suffix = self.pick(
            ["", "e0", "E-1", "_4"] if kind == "4" else ["d0", "D-2", "_k8", "e-1_8"]
        )
        return Value(f"({digits}{suffix}, -1)" if family == "c" else digits + suffix, 9)

    def narrower(self, type_):
        """One that gives `type_` beside it."""
        family, kind = type_
        families = "irc"[: "irc".index(family) + 1]
        return self.pick(
            [t for t in TYPES if t[0] in families and (t[1] <= kind or t[0] == "i" != family)]
        )

    def value(self, type_, depth, varying=False):
        """gfortran folds constants in more precision, so some operands must be `varying`."""
        for _ in range(8 if depth else 0):
            made = getattr(self, WORDS[type_[0]])(type_, depth - 1)
            if made.bound <= LIMITS[type_]:
                return made
        return self.variable(type_) if varying or self.chance(0.7) else self.literal(type_)

    def arithmetic(self, type_, depth):
        a, b = (
            self.value(type_, depth, True),
            self.value(self.narrower(type_), self.between(0, depth)),
        )
        a, b = (a, b) if self.chance(0.5) else (b, a)
        match self.between(0, 6):
            case 0 | 1:
                sign = self.pick("+-")
                return Value(f"{a.within(SUM)} {sign} {b.within(PRODUCT)}", a.bound + b.bound, SUM)
            case 2:
                return Value(
                    f"{a.within(PRODUCT)}*{b.within(POWER)}", 2 * a.bound * b.bound, PRODUCT
                )
            case 3:
                top, low = self.value(type_, depth, True), self.divisor(self.narrower(type_), depth)
                return Value(f"{top.within(PRODUCT)}/{low.within(POWER)}", 2 * top.bound, PRODUCT)
            case 4:
                x, n = self.value(type_, depth, True), self.between(0, 4)
                power = f"{n}_{type_[1]}" if type_[0] == "i" else n
                return Value(f"{x.within(0)}**{power}", (2 * x.bound) ** n, POWER)
            case 5:
                x = self.divisor(type_, 0)
                kind = type_[1] if type_[0] == "i" else self.pick("1248")
                n = f"mod({self.variable('i' + kind).text}, 4_{kind})"
                return Value(f"{x.within(0)}**{n}", (2 * x.bound) ** 3, POWER)
        x = self.value(type_, depth, True)
        return Value(f"-{x.within(PRODUCT)}", x.bound, SUM)

    def divisor(self, type_, depth):
        """Of a size of 1 or more."""
        family, kind = type_
        if family == "c":
            re, im = self.divisor(f"r{kind}", depth), self.value(f"r{kind}", 0, True)
            return Value(f"cmplx({re.text}, {im.text}, {kind})", re.bound + im.bound)
        x, sign = self.value(type_, min(depth, 1), True), self.variable(type_)
        one = f"1_{kind if family == 'i' else 1}"
        # Complex arithmetic leaves the sign of a zero to the compiler, and adding 0 settles it.
        return Value(f"sign(abs({x.text}) + {one}, {sign.text} + 0_1)", x.bound + 1)

    def shared(self, type_, depth):
        """What integers and reals both have."""
        a, b, c = (self.value(type_, self.between(0, depth), True) for _ in range(3))
        most, low = max(a.bound, b.bound, c.bound), self.divisor(type_, 0)
        return self.pick(
            [
                Value(f"abs({a.text})", a.bound),
                Value(f"MAX({a.text}, {b.text}, {c.text}) + 0_1", most, SUM),
                Value(f"min({a.text}, {b.text}) + 0_1", most, SUM),
                Value(f"mod({a.text}, {low.text})", low.bound),
                Value(f"modulo({a.text}, p={low.text})", low.bound),
                Value(f"dim({a.text}, {b.text})", a.bound + b.bound),
                Value(f"merge({a.text}, {b.text}, {self.value('l4', depth).text})", most),
            ]
        )

    def integer(self, type_, depth):
        kind, way = type_[1], self.between(0, 9)
        if way < 4:
            return self.arithmetic(type_, depth)
        if way < 6:
            return self.shared(type_, depth)
        if way < 8:
            source = self.pick(TYPES[:8])
            x = self.value(source, depth, True)
            name = self.pick(["int", "nint", "floor", "ceiling"]) if source[0] == "r" else "int"
            return Value(f"{name}({x.text}, kind={kind})", x.bound + 1)
        a, b = self.value(type_, depth, True), self.variable(type_)
        at, most = self.between(0, 6), 2 * max(a.bound, b.bound, 32)
        return self.pick(
            [
                Value(f"{self.pick(['iand', 'ior', 'ieor'])}({a.text}, {b.text})", most),
                Value(f"not({a.text})", a.bound + 1),
                Value(f"{self.pick(['ibset', 'ibclr'])}({a.text}, {min(at, 5)})", most),
                Value(f"ibits({a.text}, {at}, 2)", 4),
                Value(
                    f"ishft({a.text}, {at + 2 - 8 * int(kind) if at < 5 else 1 - 8 * int(kind)})",
                    64,
                ),
                Value(f"shifta({a.text}, {at})", a.bound),
                Value(f"int({self.pick(['popcnt', 'leadz', 'trailz'])}({a.text}), {kind})", 64),
            ]
        )

    def real(self, type_, depth):
        kind, way = type_[1], self.between(0, 9)
        if way < 5:
            return self.arithmetic(type_, depth)
        if way < 7:
            return self.shared(type_, depth)
        x, z = self.value(type_, depth, True), self.value(f"c{kind}", depth, True)
        other = self.value(self.pick(TYPES[:8]), depth, True)
        return self.pick(
            [
                Value(f"real({other.text}, {kind})", other.bound),
                Value(f"{self.pick(['real', 'aimag'])}({z.text})", z.bound),
                Value(f"{self.pick(['aint', 'anint'])}({x.text})", x.bound + 1),
                Value(f"sqrt(abs({x.text}))", x.bound + 1),
                Value(f"limited{kind}({x.text})", HELD),
            ]
        )

    def complex(self, type_, depth):
        if self.chance(0.7):
            return self.arithmetic(type_, depth)
        a, b = (self.value(self.pick(TYPES[:6]), depth, True) for _ in range(2))
        z = self.value(type_, depth, True)
        return self.pick(
            [
                Value(f"cmplx({a.text}, {b.text}, kind={type_[1]})", a.bound + b.bound),
                Value(f"conjg({z.text})", z.bound),
            ]
        )

    def logical(self, type_, depth):
        way = self.between(0, 5)
        if way < 3:
            a, b = (self.value(self.pick(TYPES[:6]), depth) for _ in range(2))
            sign = self.pick(["<", "<=", ">", ">=", "==", "/=", ".lt.", ".GE.", ".ne."])
            return Value(f"{a.within(SUM)} {sign} {b.within(SUM)}", 1, TEST)
        a, b = self.value(type_, depth), self.value("l1", depth)
        if way == 3:
            return Value(f".not. {a.within(TEST)}", 1, NOT)
        sign, level = self.pick([(".and.", AND), (".or.", OR), (".eqv.", EQV), (".neqv.", EQV)])
        return Value(f"{a.within(level)} {sign} {b.within(level - 1)}", 1, level)

    def held(self, type_):
        """A value that may be assigned to a variable of that type."""
        if type_[0] == "l":
            return self.value(self.pick(["l1", "l4"]), 2).text
        source = type_ if self.chance(0.6) else self.pick(TYPES[:8])
        x = self.value(source, self.between(1, 3))
        if x.bound <= HELD:
            return x.text
        if source[0] == "c":
            return f"{x.within(PRODUCT)}/{x.bound:.0f}.0_{source[1]}*{HELD}"
        return f"mod({x.text}, {HELD}{'.' * (source[0] == 'r')}_{source[1]})"

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def body(self, depth, loop=""):
        return [line for _ in range(self.between(1, 2)) for line in self.statement(depth, loop)]

    def statement(self, depth, loop):
        type_, test = self.pick(TYPES), self.value("l4", 1).text
        match self.between(0, 11 if depth else 5):
            case 0 | 1:
                name = self.pick(list(self.scalars))
                return [f"{name} = {self.held(self.scalars[name])}"]
            case 2:
                return [f"{self.element(f'out_{type_}', False)} = {self.held(type_)}"]
            case 3:
                return self.reduction(test)
            case 4:
                return self.sections(test)
            case 5:
                jump = self.pick(["cycle", "exit", f"cycle {loop}", f"exit {loop}"])
                return [f"if ({test}) {jump}"] if loop else self.math()
            case 6:
                other = [f"else if ({self.value('l1', 1).text}) then", *self.body(depth - 1, loop)]
                rest = [*other * self.between(0, 1), "else", *self.body(depth - 1, loop)]
                return [f"if ({test}) then", *self.body(depth - 1, loop), *rest, "end if"]
            case 7:
                heads = self.random.sample(
                    ["(:-3)", "(0, 2)", "(3:5, 7)", "(p_i4 + 20:)", "default"], 3
                )
                arms = [x for head in heads for x in (f"case {head}", *self.body(depth - 1, loop))]
                return [f"select case ({self.value('i4', 1).text})", *arms, "end select"]
            case 8 | 9:
                return self.serial_loop(depth)
            case 10:
                name, first = self.fresh("own"), self.held(type_)
                self.scalars[name] = type_
                inside = self.body(depth - 1, loop)
                del self.scalars[name]
                return [
                    "block",
                    f"{declared(type_)} :: {name}",
                    f"{name} = {first}",
                    *inside,
                    "end block",
                ]
        name, target = self.fresh("alias"), self.element(f"out_{type_}", False)
        self.scalars[name] = type_
        inside = self.body(depth - 1, loop)
        del self.scalars[name]
        return [f"associate ({name} => {target})", *inside, "end associate"]

    def serial_loop(self, depth):
        name, index = self.fresh("loop"), f"m{depth}"
        first, last = (f"mod({self.variable('i4').text}, 4)" for _ in range(2))
        step = self.pick(["1", "2", "-1", "-2", "d%step"])
        self.serial.append(index)
        inside = self.body(depth - 1, name)
        self.serial.pop()
        if self.chance(0.3):
            head = [f"{index} = {first}", f"{name}: do while ({index} < {last} + 2)"]
            return [*head, f"{index} = {index} + 1", *inside, f"end do {name}"]
        after = f"{self.element('out_i2', False)} = int({index}, 2)"
        return [f"{name}: do {index} = {first}, {last}, {step}", *inside, f"end do {name}", after]

    def reduction(self, test):
        x = self.value("r8", 1).text
        return [
            self.pick(
                [
                    f"whole = whole + {self.value('i2', 1).within(PRODUCT)} - 1",
                    f"total = abs({x}) + total",
                    f"most = max(most, {x})",
                    f"if ({x} > most) most = {x}",
                    f"least = min({self.value('i4', 1).text}, least, 5)",
                    f"some = some .or. ({test})",
                    f"if ({test}) every = .false.",
                ]
            )
        ]

    def sections(self, test):
        x, out = self.variable("r8").text, self.element("out_r8", False)
        return [
            self.pick(
                [
                    "small(0:3) = small(3:0:-1)",
                    "small(1:) = small(:2)",
                    f"small = mod(small*{x} + table_r8, 7.0_8)",
                    f"small(::2) = [{x}, small(0)]",
                    f"where (small > {x}) small = -small/2",
                    f"{out} = mod(sum(small, mask=small < {x}), 9d0)",
                    f"{out} = maxval(small) - minval(small(1:2)) + count(small > 0)",
                    f"{out} = maxloc(small, 1) - minloc(small, dim=1, mask=small > {x})",
                    f"{out} = mod(dot_product(small, table_r4), 9d0)",
                    f"call rotate(small, {x}, {test})",
                ]
            )
        ]

    def math(self):
        type_ = self.pick(["r4", "r8", "c4", "c8"])
        x = f"({self.variable(type_).text}/32 + 0.5)"
        names = ["sqrt", "exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh", "abs"]
        names += ["asin", "acos", "atan", "erf", "log10", "asinh"] if type_[0] == "r" else []
        call = (
            f"{x}**{self.pick(['1.4', '0.5d0'])}" if self.chance(0.2) else f"{self.pick(names)}{x}"
        )
        return [f"d%math({', '.join(self.own_point())}) = {call}"]

    def own_point(self):
        return [
            f"{'ijk'[axis]}{-self.shift[axis]:+}" if axis in self.axes else "1" for axis in range(3)
        ]

    def ranges(self):
        for axis in self.axes:
            low, high = 2 + self.shift[axis], EXTENTS[axis] - 1 + self.shift[axis]
            step = self.pick([1, 1, 1, 2, -1, -2, 3, "d%step"])
            if self.chance(0.03):
                high = low - 1
            ends = (high, low) if step in (-1, -2, "d%step") else (low, high)
            yield "ijk"[axis], *ends, step

    def loop(self):
        types = self.random.sample(TYPES, 3)
        start = []
        for name, type_ in zip(self.random.sample(AWKWARD, 3), types, strict=True):
            start.append(f"{name} = {self.held(type_)}")
            self.scalars[name] = type_
        body = [*start, "small = table_r8", *self.body(2), *self.math()]
        body += [f"{self.element(f'out_{t}', False)} = {name}" for name, t in self.scalars.items()]
        if self.chance(0.2):
            body.insert(self.between(4, 4), f"if ({self.value('l4', 1).text}) cycle")
        clauses = (
            "private(small) reduction(+: whole, total) reduction(max: most) &\n"
            "!$davit& reduction(min: least) reduction(.or.: some), reduction(.and.: every)"
        )
        text, ranges = "\n".join(body), list(self.ranges())
        if self.chance(0.25) and "call" not in text:
            heads = [
                "do concurrent (" + ", ".join("{} = {}:{}:{}".format(*r) for r in ranges) + ")"
            ]
        else:
            heads = ["do {} = {}, {}, {}".format(*one) for one in ranges]
            clauses += f" collapse({self.between(1, len(heads))})" * self.chance(0.2)
        return [f"!$davit loop {clauses}", *heads, *body, *["end do"] * len(heads)]

    def assignment(self):
        """Sections of one shape, of which some overlap the left side."""
        counts = [self.between(0 if self.chance(0.05) else 1, 3) for _ in range(3)]
        flat = [self.chance(0.25) for _ in range(2)] + [False]

        def section(name, _offsets=True):
            name = name.replace("in_", "out_") if self.chance(0.3) else name
            self.used.add(name)
            style, lower = self.arrays[name]
            subscripts = []
            for axis, count in enumerate(counts):
                low, step = lower[axis] + self.between(0, 1), self.pick([1, 2, -1, -2])
                high = low + (count - 1) * abs(step)
                ends = f"{low}:{high}" if step > 0 else f"{high}:{low}"
                subscripts.append(str(low) if flat[axis] else f"{ends}:{step}")
            return f"{'d%' * (style == 'component')}{name}({', '.join(subscripts)})"

        self.element, self.axes, type_ = section, [], self.pick(TYPES)
        return ["!$davit loop", f"{section(f'out_{type_}')} = {self.held(type_)}"]

    def procedures(self, number):
        lines = self.assignment() if self.chance(0.12) else self.loop()
        dummies = sorted(name for name in self.used if self.arrays[name][0] != "component")
        heads = ["type(fields), intent(inout) :: d", "integer :: i, j, k, m1, m2"]
        for name in dummies:
            style, lower = self.arrays[name]
            dims = [
                f"{low}:{low + extent - 1 if style == 'explicit' else ''}"
                for low, extent in zip(lower, EXTENTS, strict=True)
            ]
            heads.append(f"{declared(name[-2:])} :: {name}({', '.join(dims)})")
        heads += [f"{declared(type_)} :: {name}" for name, type_ in self.scalars.items()]
        heads.append("real(8) :: small(0:3)")
        plain = [line for line in lines if not line.startswith("!$davit")]
        text = []
        for name, body in (f"marked{number}", lines), (f"plain{number}", plain):
            text += [
                f"subroutine {name}({', '.join(['d', *dummies])})",
                *heads,
                *body,
                "end subroutine",
            ]
        calls = [
            f"call {name}{number}({', '.join([d, *(f'{d}%{dummy}' for dummy in dummies)])})"
            for name, d in (("marked", "device"), ("plain", "host"))
        ]
        return text, ["call start()", calls[0], "call swap()", calls[1], f"call compare({number})"]


def each(template, types=TYPES):
    return "\n".join(template.replace("TYPE", declared(t)).replace("#", t) for t in types)


def program(seed, count):
    nests = [Nest(number).procedures(number) for number in range(seed, seed + count)]
    shape, numbers = ", ".join(map(str, EXTENTS)), TYPES[:8]
    bounds = f"[{EXTENTS[0] - 1}, {EXTENTS[1] - 3}, {EXTENTS[2] + 2}], lbounds=[0, -2, 3]"
    limited = """\
elemental TYPE function limited@(x)
!$davit routine
TYPE, intent(in) :: x
limited@ = x
if (abs(x) < p_#) return
limited@ = sign(p_#, x)/3
end function"""
    newline = "\n"
    return f"""\
module nests
use davit
implicit none
integer, parameter :: k1 = 1, k2 = 2, k8 = 8
{each("TYPE, parameter :: p_# = 7", TYPES[:4])}
{each("TYPE, parameter :: p_# = 2.7d0", TYPES[4:8])}
{each("TYPE :: table_#(-1:2) = [-3.3d0, 2.1d0, 0.5d0, 6.9d0]", numbers)}
{each("TYPE :: table_#(-1:2) = [.true., .false., .false., .true.]", TYPES[8:])}
type fields
integer :: step = -2
{each("TYPE :: s_# = -4.6d0", numbers)}
{each("TYPE :: s_# = .true.", TYPES[8:])}
{each("TYPE, pointer, contiguous :: in_#(:,:,:) => null(), out_#(:,:,:) => null()")}
complex(8), pointer, contiguous :: math(:,:,:) => null()
end type
type results
integer(8) :: whole
real(8) :: total, most
integer :: least
logical :: some, every
end type
type(fields) :: device, host, got
type(results) :: marked
integer(8) :: whole
real(8) :: total, most
integer :: least, wrong = 0
logical :: some
logical(1) :: every
contains
{each(limited.replace("@", "4"), ["r4"])}
{each(limited.replace("@", "8"), ["r8"])}
subroutine rotate(v, x, forward)
!$davit routine
real(8), intent(inout) :: v(4)
real(8), value :: x
logical, intent(in) :: forward
x = limited8(x)
if (forward) v = [x, v(1), v(2), v(3)]
if (.not. forward) v(:3) = v(2:)
end subroutine
subroutine prepare()
real(8) :: x({shape}), y({shape})
integer :: n
x = reshape([(modulo(n*0.6180339887d0, 1d0)*20 - 10, n = 1, size(x))], shape(x))
y = reshape([(modulo(n*0.4142135623d0, 1d0)*2 - 1, n = 1, size(x))], shape(x))
{each(f"call davit_alloc(device%in_#, {bounds})")}
{each(f"call davit_alloc(device%out_#, {bounds})")}
{each("allocate (host%in_#, host%out_#, got%out_#, mold=device%in_#)")}
{each("host%in_# = cmplx(x, 4*y, 8)", numbers)}
{each("host%in_# = x > y", TYPES[8:])}
{each("call davit_copy(device%in_#, host%in_#)")}
call davit_alloc(device%math, [{shape}])
allocate (host%math({shape}), got%math({shape}))
end subroutine
subroutine restart()
whole = 5
total = 0.25d0
most = -3
least = 4
some = .false.
every = .true.
end subroutine
subroutine start()
{each("host%out_# = host%in_#(:, :, 8:3:-1)")}
{each("call davit_copy(device%out_#, host%out_#)")}
host%math = 0
call davit_copy(device%math, host%math)
call restart()
end subroutine
subroutine swap()
marked = results(whole, total, most, least, some, every)
call restart()
end subroutine
subroutine expect(number, same, what)
integer, intent(in) :: number
logical, intent(in) :: same
character(*), intent(in) :: what
if (same) return
print '(a, i0, 2a)', 'the nest of seed ', number, ' differs in ', what
wrong = wrong + 1
end subroutine
subroutine compare(number)
integer, intent(in) :: number
{each("call davit_copy(got%out_#, device%out_#)")}
{each("call expect(number, all(got%out_# == host%out_#), 'out_#')", numbers)}
{each("call expect(number, logical(all(got%out_# .eqv. host%out_#)), 'out_#')", TYPES[8:])}
call davit_copy(got%math, device%math)
call expect(number, all(abs(got%math - host%math) <= 1d-6*(abs(host%math) + 0.1d0)), 'math')
call expect(number, abs(marked%total - total) <= 1d-13*total, 'a real sum')
call expect(number, marked%whole == whole .and. marked%most == most .and. marked%least == least &
  .and. (marked%some .eqv. some) .and. (marked%every .eqv. every), 'a reduction')
end subroutine
{newline.join(line for text, _ in nests for line in text)}
end module
program main
use nests
call prepare()
{newline.join(line for _, calls in nests for line in calls)}
print '(i0, a, i0, a)', {count}, ' nests, ', wrong, ' differences'
if (wrong > 0) error stop
end program
"""


if __name__ == "__main__":
    sys.stdout.write(program(int(sys.argv[1]), int(sys.argv[2])))
