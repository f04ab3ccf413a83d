"""A default as it is written: checked, typed and compiled."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import ClassVar

from webhook.calls.catalog import DEFAULT_SERVICE_NAME
from webhook.cel import EvaluationError
from webhook.cel.syntax import all_of, fingerprint
from webhook.documents import DocumentPath
from webhook.model.defaults import (
    METADATA,
    NETWORKS,
    ROOT_SIZE,
    ROOT_TYPE,
    VOLUME_TYPE,
    ZONE,
)
from webhook.model.verdict import Mode
from webhook.policy.compiled_expression import CompiledExpression
from webhook.policy.defaults.values import Setting, UnfitValueError, read_setting
from webhook.policy.scope import Expression, Scope, Target
from webhook.policy.spec import Spec

BOOT = Target(DEFAULT_SERVICE_NAME, "boot")

_KEYS = (ZONE, NETWORKS, "metadata", "root_volume", VOLUME_TYPE)
# Nova drops the request's root mapping if the image brings one, as a snapshot of a server does.
_IMAGE_HAS_NO_ROOT = "!boot.disks.exists(disk, disk.role == 'root' && disk.origin == 'image')"


@dataclass(frozen=True, eq=False)
class Default:
    name: str  # policy/id
    policy: str
    description: str
    mode: Mode
    scope: Scope
    index: int  # its position among its policy's defaults
    when: Expression | None
    image_has_no_root: Expression | None  # set if it has a root volume
    settings: tuple[Setting, ...]
    compiled: Mapping[Expression, CompiledExpression]  # empty if it can never apply
    is_live: bool  # it is not off, and the params leave its `when` open

    # An Exception asks these of whatever it lifts.
    resource: ClassVar[None] = None
    operations: ClassVar[tuple[str, ...]] = (BOOT.operation,)
    targets: ClassVar[tuple[Target, ...]] = (BOOT,)
    steps: ClassVar[tuple[Target, ...]] = ()

    @property
    def file(self) -> str:
        return self.scope.spec.document.file

    @property
    def line(self) -> int:
        return self.scope.spec.document.position(("defaults", self.index))[0]

    @property
    def needs(self) -> tuple[str, ...]:
        return tuple(path for each in self.compiled.values() for path in each.needs)

    @property
    def meaning(self) -> object:
        """A value that is equal for two defaults if they behave alike."""

        def lowered(part: object) -> object:
            return (
                fingerprint(self.scope.lower(part, BOOT)) if isinstance(part, Expression) else part
            )

        settings = {s.field: [[*map(lowered, t)] for t in s.templates] for s in self.settings}
        return (self.mode, lowered(self.when), settings) if self.is_live else None


def compile_default(scope: Scope, index: int, policy: str, mode: Mode) -> Default:
    spec, path = scope.spec, ("defaults", index)
    if not any(spec.states(*path, key) for key in _KEYS):
        hint = f"Give it one or more of {', '.join(_KEYS)}."
        spec.report("missing-key", path, "this default fills in nothing", hint)
    when = scope.at(*path, "when", boolean=True)
    settings = tuple(read_setting(scope, field, at) for field, at in _fields(spec, path))
    no_root = None
    if spec.get(*path, "root_volume"):
        no_root = scope.typed(_IMAGE_HAS_NO_ROOT, (*path, "root_volume"), 0, {})
    expressions = [*filter(None, (when, no_root)), *(e for s in settings for e in s.expressions)]
    for expression in expressions:
        scope.check_applies(expression, [BOOT.operation])
    condition = all_of([scope.lower(when, BOOT)] if when else [])
    is_live = mode != "off" and not spec.diagnostics and not condition.is_value(False)
    compiled = {}
    try:
        for expression in expressions if is_live else ():
            compiled[expression] = CompiledExpression(scope.lower(expression, BOOT), scope.engine)
            scope.check_constants(compiled[expression].node, expression.path)
    except EvaluationError as error:
        message = f"the {scope.engine.name} engine cannot compile this default: {error}"
        spec.report("engine-limit", path, message)
    for setting in settings if is_live else ():
        _check_constant(scope, setting)
    name = f"{policy}/{spec.get(*path, 'id', default='?')}"
    description = spec.get(*path, "description", default="")
    return Default(
        name, policy, description, mode, scope, index, when, no_root, settings, compiled, is_live
    )


def _fields(spec: Spec, path: DocumentPath) -> Iterator[tuple[str, DocumentPath]]:
    for field in (ZONE, NETWORKS, ROOT_SIZE, ROOT_TYPE, VOLUME_TYPE):
        if spec.get(*path, *field.split(".")) is not None:
            yield field, (*path, *field.split("."))
    for key, _ in spec.items(*path, "metadata"):
        yield METADATA + key, (*path, "metadata", key)


def _check_constant(scope: Scope, setting: Setting) -> None:
    """Report a value that would refuse every boot. Text stands in for what a call decides."""
    nodes = {each: scope.lower(each, BOOT) for each in setting.expressions}
    if setting.field in (ROOT_SIZE, NETWORKS) and any(n.kind != "value" for n in nodes.values()):
        return
    try:
        setting.value(lambda each: nodes[each].value if nodes[each].kind == "value" else "x")
    except UnfitValueError as error:
        scope.spec.report("invalid-value", setting.path, str(error))
