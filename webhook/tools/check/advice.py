"""Notes on rules that work, but that a caller can get round."""

from collections.abc import Iterator, Sequence

from webhook.calls.catalog import (
    SUBJECT_VARIABLES,
    VARIABLES,
    is_within,
    operations_changing,
    operations_with,
    variables_from,
)
from webhook.model.facts import PLACE
from webhook.model.variables import walk
from webhook.policy import Rule
from webhook.services.nova.service import SERVICE as NOVA
from webhook.tools.check.finding import LintFinding
from webhook.tools.check.references import (
    ANY,
    ExpressionPart,
    is_outermost,
    only_tests_presence,
    parts_of_rule,
)

# By the call that creates it: a kind of resource, and what its rules call that call's variables.
_LASTING = {
    "boot": (
        "server",
        {
            "boot": "server",
            "new_server": "server",
            "flavor": "server.flavor",
            "image": "server.image",
            "request.availability_zone": "server.availability_zone",
        },
    ),
    "flavor-create": ("flavor", {"flavor": "flavor"}),
}
# A revert only brings back what the server had before its resize, and a shelve takes it off its
# host. Neither lets a caller choose a new value, so neither is worth a note by itself.
_HARMLESS = ("resize-revert", "shelve")
_NOUNS = {"server-update": "a rename (server-update)"}


def findings(rule: Rule, siblings: Sequence[Rule]) -> Iterator[LintFinding]:
    if not rule.resource and NOVA.name in rule.services:
        parts = [part for part in parts_of_rule(rule) if part.steps and is_outermost(part)]
        yield from _can_be_undone(rule, siblings, parts)
        yield from (finding for part in parts for finding in _raw_body(rule, part))


def _can_be_undone(
    rule: Rule, siblings: Sequence[Rule], parts: list[ExpressionPart]
) -> Iterator[LintFinding]:
    creation = next((name for name in _LASTING if name in rule.operations), None)
    reads = {".".join(part.steps): part for part in parts if part.node.kind != "local"}
    # A rule about who may do something, or about how much one call takes, is about the call.
    if not creation or any(path.startswith(("caller.roles", "boot.count")) for path in reads):
        return
    resource, renamed = _LASTING[creation]
    for path in reads:
        lasting = _as_lasting(path, renamed)
        later = operations_changing(NOVA.name, resource, [lasting]) if lasting else ()
        # Another rule of the policy may guard a later call in its own way.
        judging = [r for r in siblings if r is rule or creation not in r.operations or r.resource]
        judged = {name for other in judging for name in other.operations}
        if missed := [name for name in later if name not in (*judged, *_HARMLESS)]:
            calls = ", ".join(_NOUNS.get(name, name) for name in missed)
            verb = "are" if missed[1:] else "is"
            message = f"{rule.name} reads {_field(path)}, but {calls} {verb} not judged"
            hint = (
                f"To keep it true, write `resource: {resource}` in place of `operations`, "
                f"and read {lasting}."
            )
            if lasting in PLACE:
                hint += " The rule must then hold for every host that Nova may choose."
            where = (*rule.path, "operations")
            yield LintFinding("can-be-undone", rule.scope.spec.document, where, message, hint)
            return


def _field(path: str) -> str:
    return ".".join(path.split(".")[:2])


def _as_lasting(path: str, renamed: dict[str, str]) -> str:
    for old, new in renamed.items():
        if f"{path}.".startswith(f"{old}."):
            lasting = new + _field(path).removeprefix(old)
            return lasting if lasting in SUBJECT_VARIABLES else ""
    return ""


def _raw_body(rule: Rule, part: ExpressionPart) -> Iterator[LintFinding]:
    place = part.steps[2:]
    if part.steps[:2] != ("request", "body") or len(place) < 2 or ANY in place[:2]:
        return
    paths = [".".join(map(str, found)) for found in variables_from(place)]
    paths = [
        *(
            f"{path}.id"
            for path, field in walk(VARIABLES)
            if path in ("flavor", "image")
            and any(is_within(place, at.split(".")) for at in field.ids)
        ),
        *sorted(paths, key=lambda path: place[1].split("_")[0] not in path),
    ]
    usable = (p for p in paths if set(operations_with(_field(p))) & set(rule.operations))
    if not only_tests_presence(part) and part.node.kind != "local" and (best := next(usable, None)):
        message = f"{part.text} is as the caller spelt it, and Nova takes other spellings"
        yield part.finding("raw-body", message, f"Read {best}, which is what Nova makes of it.")
