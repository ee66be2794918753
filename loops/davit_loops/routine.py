"""A marked routine: a C function, and the companion procedure that hands it to a launch.

The companion stands beside the routine, and repeats its declarations. So the compiler gives it the
routine's kinds, constants and module variables, be they private or not.
"""

import re
from collections.abc import Callable

from . import flow, launch, tree
from .build import RETURN, Builder
from .kernel import Kernel
from .operands import LOOP, Code, Operands, quoted
from .outline import Outline
from .scopes import Entity, Scope
from .signatures import Dummy, Signature
from .source import Refusal, split
from .tree import Expr, Ref
from .uses import Uses, reads


class Routine:
    def __init__(self, outline: Outline, scope: Scope, sign: Callable[[Scope], Signature]) -> None:
        self.scope, self.names = scope, outline.names
        first, last = outline.statements[scope.first], outline.statements[scope.last]
        self.first, self.last, self.where = first, last, first.where
        if scope.contains >= 0 or "module" in scope.prefix or "procedure" in first.text[:15]:
            raise Refusal(
                self.where, f"{scope.name} must be a plain procedure, which contains no other"
            )
        builder = Builder(outline, first, last, sign)
        self._declare(builder)
        self.bounds = {name: self._bounds(builder, name) for name in scope.dummies}
        self.built = builder.built
        self.built.body = [*builder.span(scope.first + 1, scope.last), *builder.labelled(last)]
        self.built.body.append(tree.Label(last.where, RETURN))
        self._declare_implicit(builder)
        self.uses = Uses(self.built, self.names.indirect)
        scalars = [name for name in scope.dummies if not self.built.locals[name].rank]
        self.uses.trace(scalars, self.built.body, set(self.built.locals) - set(scope.dummies))
        self.refs = list(tree.find(Ref, *launch.expressions_of(self.built.body), *self._limits()))
        launch.note_ranks(self.uses, self.names, scope, self.refs)
        self._check_variables()
        self.signature = self._signature()

    def _declare(self, builder: Builder) -> None:
        if not all(re.fullmatch(r"[\w$]+", name) for name in self.scope.dummies):
            raise Refusal(self.where, f"a kernel cannot pass {self.scope.name} such arguments")
        if self.scope.saves_all:
            raise Refusal(self.where, "a kernel has no saved variables: remove the save statement")
        for entity in self.scope.entities.values():
            called = not entity.dims and re.search(
                rf"(?<![\w%]){re.escape(entity.name)}\(", builder.code
            )
            own = entity.name in (*self.scope.dummies, self.scope.result)
            if entity.is_procedure and own:
                raise Refusal(self.where, f"a kernel cannot pass the procedure {entity.name}")
            if own or not (entity.is_procedure or called or "intrinsic" in entity.attributes):
                builder.declare(entity, entity.name)

    def _declare_implicit(self, builder: Builder) -> None:
        """A name that nothing declares, and that the routine assigns, is its own, unless
        the host uses it too."""
        host = self.scope.parent
        around = builder.outline.statements[host.first : host.contains] if host else []
        hosts = {name for one in around for name in one.names}
        for _, write in Uses(self.built, {}).writes:
            name = write.target.head
            known = name in self.built.locals or name in hosts or self.names.find(self.scope, name)
            if not known and write.target == Ref.to(name) and not self.names.unseen(self.scope):
                builder.declare(self.scope.declare(name), name)

    def _bounds(self, builder: Builder, name: str) -> list[tuple[Expr, Expr | str]]:
        """The upper one may be "" or "*"."""
        bounds: list[tuple[Expr, Expr | str]] = []
        for dimension in split(self.scope.entities[name].dims):
            *lower, upper = split(dimension, ":")
            low = builder.read(lower[0]) if any(lower) else tree.integer(1)
            bounds.append((low, upper if upper in ("", "*") else builder.read(upper)))
        return bounds

    def _limits(self) -> list[Expr]:
        pairs = [pair for bounds in self.bounds.values() for pair in bounds]
        return [limit for pair in pairs for limit in pair if isinstance(limit, Expr)]

    def _is_own(self, name: str) -> bool:
        local = self.built.locals.get(name)
        return bool(local and not local.is_constant and "common" not in local.entity.attributes)

    def _check_variables(self) -> None:
        for key, where in self.uses.written.items():
            local = self.built.locals.get(key)
            if local and local.is_constant:
                raise Refusal(
                    where, f"{key} is saved, as it has an initial value: assign that instead"
                )
            if not self._is_own(key) and not self.uses.ranks.get(key):
                raise Refusal(
                    where,
                    f"all iterations would assign the one {key}: declare it in {self.scope.name}, "
                    "or make it an argument",
                )
        for where, access, apart in self.uses.shared_writes(self.built.body):
            if not apart and not self._is_own(access.key):
                raise Refusal(
                    where,
                    f"all iterations would write the same elements of {access.key}: declare it in "
                    f"{self.scope.name}",
                )
        for name, local in self.built.locals.items():
            if name not in self.scope.dummies and any(
                map(self._is_own, re.findall(r"\w+", local.dims))
            ):
                raise Refusal(
                    self.where,
                    f"the size of {local.entity.name} depends on an argument: fix its bounds",
                )

    def _arrays(self) -> set[str]:
        """The variables that are known to be arrays."""
        accesses = (self.uses.access(ref, self.where) for ref in self.refs)
        keys = {access.key for access in accesses if self.uses.ranks.get(access.key)}
        entities = {key: self.names.entity(self.scope, key) for key in keys}
        return {
            key
            for key, entity in entities.items()
            if not (entity and "parameter" in entity.attributes)
        }

    def _signature(self) -> Signature:
        scope, locals_ = self.scope, self.built.locals
        scalars = {name for name in scope.dummies if not locals_[name].rank}
        found = flow.Flow(self.built.body, scalars, set(scope.dummies) - scalars)
        shaping = {ref.key for ref in tree.find(Ref, *self._limits())}
        scratch = {a.key for _, a, apart in self.uses.shared_writes(self.built.body) if not apart}
        dummies = []
        for name in scope.dummies:
            attributes = scope.entities[name].attributes
            writes = name in self.uses.written and "value" not in attributes
            fresh = "intent(out)" in attributes
            reads_it = (name in found.early or name in shaping) and not fresh
            defines = (fresh or name in found.assigned) if name in scalars else name in scratch
            dummies.append(Dummy(name, locals_[name].rank, reads_it, writes, writes and defines))
        host, expressions = scope.parent, launch.expressions_of(self.built.body)
        return Signature(
            name=scope.name,
            module=host.name if host and host.kind == "module" else "",
            host="/".join(outer.name for outer in scope.chain[1:]),
            dummies=tuple(dummies),
            sees_arrays=any(not self._is_own(key) for key in self._arrays())
            or any(inner.sees_arrays for inner in launch.routines_in(*expressions)),
            result_rank=locals_[scope.result].rank if scope.result else None,
        )

    def outer_variables(self) -> set[Entity]:
        """Those of the file that it reads without being given them."""
        refs = (ref for one in self.uses.all for read in reads(one) for ref in tree.find(Ref, read))
        entities = (self.names.entity(self.scope, ref.head) for ref in refs)
        return {entity for entity in entities if entity and entity.scope is not self.scope}

    def _role(self, key: str) -> str:
        if key in self.scope.dummies:
            return "TYPE"
        if self._is_own(key):
            return "PRIVATE"
        return launch.shared_role(key, self.uses, self.names, self.scope)

    def _bind_array(self, kernel: Kernel, name: str, label: str) -> None:
        axes, explicit = [], False
        for axis, (lower, upper) in enumerate(self.bounds[label]):
            low = kernel.output.let(kernel.index(lower))
            extent = f"{name}ACTUAL.extent[{axis}]"
            if isinstance(upper, Expr):
                extent = f"F_TRIPS({low}, {kernel.index(upper)}, 1)"
            elif upper:
                extent = "F_ENDLESS"
            explicit |= bool(upper)
            axes.append(f"{{{low}, {extent}, {name}ACTUAL.stride[{axis}]}}")
        kernel.output.add(f'F_DUMMY({name}, "{label}", {len(axes)}, {", ".join(axes)});')
        if explicit:
            kernel.output.add(f'F_ASSOCIATE({name}, "{label}", {len(axes)});')

    def _function(self, operands: Operands) -> list[str]:
        signature, scope = self.signature, self.scope
        kernel = Kernel(self.where, self.uses, operands, self._role)
        kernel.pointers = {d.name for d in signature.dummies if d.writes and not d.rank}
        names = {
            name: kernel.operand(self.uses.access(Ref.to(name), self.where), False).name
            for name, local in self.built.locals.items()
            if not local.is_constant
        }
        parameters, output = ["F_DUMMIES"], kernel.output
        for dummy in signature.dummies:
            name = names[dummy.name]
            by_address = f"F_section {name}ACTUAL" if dummy.rank else f"void *{name}ACTUAL"
            by_value = f"{name}T {name} DAVIT__UNUSED"
            parameters.append(by_address if dummy.rank or dummy.writes else by_value)
        result = names.get(scope.result, "")
        type_ = f"{result}T" if result else "void"
        if signature.result_rank:
            type_ = f"{signature.companion}_T"
            output.add(
                f"typedef struct {{ {result}T data[{result}COUNT]; "
                f"davit_index extent[{signature.result_rank}]; }} {type_};"
            )
        with output.braces(
            f"DAVIT_FUNCTION {type_} {signature.companion}({', '.join(parameters)})"
        ):
            output.add("F_OPERANDS")
            for name in (names[key] for key in sorted(kernel.pointers)):
                output.add(f"{name}T *const {name} = ({name}T *){name}ACTUAL;")
            for key in (key for key in scope.entities if self.bounds.get(key)):
                self._bind_array(kernel, names[key], key)
            with output.braces():
                kernel.body(self.built.body)
            if signature.result_rank:
                output.add(f"F_RETURN({type_}, {result}, {signature.result_rank});")
            elif result:
                output.add(f"return {result};")
        return output.lines

    def translate(self, guards: list[Code]) -> tuple[list[Code], list[Signature]]:
        """The companion, and the routines that it calls."""

        def code(*texts: str) -> list[Code]:
            return [Code(text, self.where) for text in texts]

        scope, name = self.scope, self.signature.companion
        operands = Operands(self.names, scope, self.built.locals)
        routines = launch.routines_in(*launch.expressions_of(self.built.body), *self._limits())
        part = launch.Part(name, self.where, self._function(operands), operands, routines)
        for dummy in self.signature.dummies:  # of which only the type counts
            if dummy.rank:
                operand = operands.by_text[dummy.name]
                operand.form, operand.text = "scalar", f"{dummy.name}({','.join('1' * dummy.rank)})"
        lines = [
            *code(f"subroutine {name}({LOOP})"),
            *part.imports(scope),
            *code(*(use.raw for use in scope.uses), *scope.implicit),
            *code(f"type(davit_loop_call), intent(inout) :: {LOOP}"),
            *operands.declarations(scope.dummies),
            *code(*scope.commons),
            *part.externals(),
            *guards,
            *code(f"if (davit_loop_has({LOOP}, {quoted(name)})) return"),
            *part.calls(),
            *part.handover(),
            *code(f"end subroutine {name}"),
        ]
        return lines, routines
