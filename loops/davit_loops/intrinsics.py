"""Fortran's intrinsic procedures: their arguments, and the C of those that are elemental."""

from .tree import Expr, Intrinsic, Keyword, Literal, Operation, Range

# In the C, {T} is the type that kind= asks for, and {B} the type of the first argument.
# Arguments in brackets may be left out.
_ELEMENTAL: dict[str, tuple[str, str]] = {
    **{f: ("x", f"F_MATH({f}, {{x}})") for f in "sqrt exp log sin cos tan sinh cosh tanh".split()},
    **{f: ("x", f"{f}({{x}})") for f in "acos asin acosh asinh atanh erf erfc log10".split()},
    "abs": ("a", "abs({a})"),
    "aimag": ("z", "cimag({z})"),
    "aint": ("a [kind]", "trunc({a})"),
    "anint": ("a [kind]", "round({a})"),
    "atan": ("y [x]", "atan({y})"),
    "atan2": ("y x", "atan2({y}, {x})"),
    "btest": ("i pos", "(int)(davit__shift({i}, -({pos})) & 1)"),
    "ceiling": ("a [kind]", "({T})ceil({a})"),
    "cmplx": ("x [y] [kind]", "F_AS({T}, {x})"),
    "conjg": ("z", "conj({z})"),
    "dble": ("a", "F_AS({T}, {a})"),
    "dcmplx": ("x [y]", "F_AS({T}, {x})"),
    "dim": ("x y", "max({x} - {y}, 0)"),
    "dprod": ("x y", "(({T})({x}) * ({T})({y}))"),
    "exponent": ("x", "({T})davit__exponent({x})"),
    "floor": ("a [kind]", "({T})floor({a})"),
    "fraction": ("x", "(F_TYPE({x}))davit__fraction({x})"),
    "gamma": ("x", "tgamma({x})"),
    "hypot": ("x y", "hypot({x}, {y})"),
    "iand": ("i j", "({i} & {j})"),
    "ibclr": ("i pos", "({B})({i} & ~davit__shift(1, {pos}))"),
    "ibits": ("i pos len", "({B})(davit__shift({i}, -({pos})) & (davit__shift(1, {len}) - 1))"),
    "ibset": ("i pos", "({B})({i} | davit__shift(1, {pos}))"),
    "ieee_is_finite": ("x", "(int)isfinite({x})"),
    "ieor": ("i j", "({i} ^ {j})"),
    "int": ("a [kind]", "F_AS({T}, {a})"),
    "ior": ("i j", "({i} | {j})"),
    "ishft": ("i shift", "({B})davit__shift(F_BITS({B}, {i}), {shift})"),
    "isnan": ("x", "(int)isnan({x})"),
    "leadz": ("i", "({T})davit__leading(F_BITS({B}, {i}), 8 * sizeof({B}))"),
    "log_gamma": ("x", "lgamma({x})"),
    "logical": ("l [kind]", "({l})"),
    "max": ("", ""),
    "merge": ("tsource fsource mask", "({mask} ? {tsource} : {fsource})"),
    "min": ("", ""),
    "mod": ("a p", "mod({a}, {p})"),
    "modulo": ("a p", "modulo({a}, {p})"),
    "nint": ("a [kind]", "({T})nint({a})"),
    "not": ("i", "(~{i})"),
    "popcnt": ("i", "({T})davit__ones(F_BITS({B}, {i}))"),
    "poppar": ("i", "({T})(davit__ones(F_BITS({B}, {i})) & 1)"),
    "real": ("a [kind]", "F_OWN({T}, {a})"),
    "scale": ("x i", "scalbn({x}, {i})"),
    "shifta": ("i shift", "({B})((davit_index){i} >> min({shift}, 63))"),
    "shiftl": ("i shift", "({B})davit__shift({i}, {shift})"),
    "shiftr": ("i shift", "({B})davit__shift(F_BITS({B}, {i}), -({shift}))"),
    "sign": ("a b", "sign({a}, {b})"),
    "sngl": ("a", "F_AS({T}, {a})"),
    "trailz": ("i", "({T})davit__trailing(F_BITS({B}, {i}), 8 * sizeof({B}))"),
}
# What the C becomes when an optional argument is there.
_WITH_ARGUMENT = {
    ("aint", "kind"): "({T})trunc({a})",
    ("anint", "kind"): "({T})round({a})",
    ("atan", "x"): "atan2({y}, {x})",
    ("cmplx", "y"): "F_CMPLX({T}, {x}, {y})",
    ("dcmplx", "y"): "F_CMPLX({T}, {x}, {y})",
    ("real", "kind"): "F_AS({T}, {a})",
}
_RESULT_TYPES = {
    **dict.fromkeys(("aint", "anint", "real", "sngl"), "real"),
    **dict.fromkeys(("dble", "dprod"), "double precision"),
    "cmplx": "complex",
    "dcmplx": "complex(kind(1d0))",
}
_SPECIFIC = {
    **{f"d{f}": f for f in "abs sqrt exp log log10 sin cos tan asin acos atan atan2".split()},
    **{f"d{f}": f for f in "sinh cosh tanh erf erfc gamma mod sign dim conjg".split()},
    **{p + f: f for p in ("c", "z", "cd") for f in "abs sqrt exp log sin cos".split()},
    **{f"{p}{f}{n}": f for p, n in (("", 0), ("a", 1), ("d", 1)) for f in ("max", "min")},
    **{"alog": "log", "alog10": "log10", "amod": "mod", "iabs": "abs", "isign": "sign"},
    **{"idim": "dim", "dint": "aint", "dnint": "anint", "idnint": "nint", "ifix": "int"},
    **{"idint": "int", "float": "sngl", "dfloat": "dble", "dreal": "dble", "dimag": "aimag"},
    **{"imag": "aimag", "lshift": "shiftl", "rshift": "shifta", "ieee_is_nan": "isnan"},
}

FOLDS = {
    **dict.fromkeys(("sum", "product", "maxval", "minval"), "array [dim] [mask]"),
    **dict.fromkeys(("maxloc", "minloc"), "array [dim] [mask] [kind]"),
    **dict.fromkeys(("any", "all"), "mask [dim]"),
    "count": "mask [dim] [kind]",
    "norm2": "x [dim]",
    "dot_product": "vector_a vector_b",
    "matmul": "matrix_a matrix_b",
    "transpose": "matrix",
}
BOUNDS = dict.fromkeys(("size", "lbound", "ubound"), "array [dim] [kind]")
# These depend on no variable's value, so that the host can always evaluate them.
OF_TYPE = {
    **dict.fromkeys("kind huge tiny epsilon digits precision radix range".split(), "x"),
    **dict.fromkeys("bit_size storage_size maxexponent minexponent".split(), "x"),
    "selected_real_kind": "[p] [r]",
    "selected_int_kind": "r",
}
# The host evaluates these if the loop does not change their arguments.
ON_HOST = {
    **dict.fromkeys("present allocated trim adjustl len len_trim".split(), "x"),
    "associated": "pointer [target]",
    "index": "string substring",
}
# Intrinsics that a kernel does not have.
OTHERS = frozenset(
    """achar bessel_j0 bessel_j1 bessel_jn bessel_y0 bessel_y1 bessel_yn char cshift eoshift
    erfc_scaled findloc iachar iall iany ichar iparity ishftc maskl maskr merge_bits nearest pack
    parity rand reshape rrspacing set_exponent shape spacing spread transfer unpack amax0 amin0
    max1 min1""".split()
)


def is_elemental(call: Intrinsic) -> bool:
    return call.name in _ELEMENTAL


def reads_arguments(call: Intrinsic) -> bool:
    """Whether it needs the value of its first argument."""
    return call.name not in {**BOUNDS, **OF_TYPE, **ON_HOST}


def _is_mask(expr: Expr) -> bool:
    logical = ("==", "/=", "<", "<=", ">", ">=", ".and.", ".or.", ".not.", ".eqv.", ".neqv.")
    if isinstance(expr, Operation) and expr.operator == "()":
        return _is_mask(expr.operands[0])
    return isinstance(expr, Operation) and expr.operator in logical


def bind(spelled: str, args: tuple[Expr, ...]) -> Intrinsic | None:
    """None unless there is such an intrinsic, and it takes such arguments."""
    name = _SPECIFIC.get(spelled, spelled)
    listed = _ELEMENTAL[name][0] if name in _ELEMENTAL else None
    listed = {**FOLDS, **BOUNDS, **OF_TYPE, **ON_HOST}.get(name, listed)
    if name in ("max", "min"):
        listed = " ".join(f"a{k + 1}" for k in range(max(len(args), 2)))
    if listed is None or any(isinstance(arg, Range) for arg in args):
        return None
    keywords = [word.strip("[]") for word in listed.split()]
    if "mask" in keywords[1:] and name in FOLDS and len(args) > 1 and _is_mask(args[1]):
        keywords.remove("dim")
    if len(args) > len(keywords):
        return None
    given = dict(
        (arg.name, arg.value) if isinstance(arg, Keyword) else (keyword, arg)
        for keyword, arg in zip(keywords, args, strict=False)
    )
    required = {word for word in listed.split() if not word.startswith("[")}
    if len(given) < len(args) or not required <= given.keys() <= set(keywords):
        return None
    return Intrinsic(name, tuple(Keyword(k, given[k]) for k in keywords if k in given), spelled)


def template(call: Intrinsic) -> str:
    """The C of an elemental one, with a field for each argument."""
    if call.name in ("max", "min"):
        text = f"{{{call.args[0].name}}}"
        for arg in call.args[1:]:
            text = f"{call.name}({text}, {{{arg.name}}})"
        return text
    special = (_WITH_ARGUMENT.get((call.name, arg.name)) for arg in call.args)
    return next(filter(None, special), _ELEMENTAL[call.name][1])


def result_type(call: Intrinsic) -> str:
    """In Fortran, where that does not follow the arguments."""
    kind = call.get("kind")
    return _RESULT_TYPES.get(call.name, "integer") + (f"({kind})" if kind else "")


def literal_type(literal: Literal) -> str:
    if literal.kind:
        return f"{literal.type}({literal.kind})"
    return "double precision" if "d" in literal.digits else literal.type
