"""Which of Neutron's handlers a method and path reach, however they are spelt.

Neutron has two routers. Its `extensions` middleware takes the exact paths of the extensions. All
else goes to pecan, which serves the same handlers under many more spellings.
"""

from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import unquote

from webhook.services.head import READ_METHODS, Address, Head, address
from webhook.services.neutron.operations import OPERATIONS, PLUGIN_PREFIXES

PREFIX = "v2.0"

_MOUNT_POINT = "networking"  # where DevStack puts Neutron; `serve` strips any other before routing
_TAGS = "tags"
# pecan takes a segment for an attribute of a controller before it takes it for an id. These, and
# those that start with `_`, lead to a handler by another way than its route.
_ATTRIBUTES = frozenset({"index", "parent_controller", "controller", "plugin"})

_METHODS: dict[tuple[str, ...], set[str]] = defaultdict(set)  # of each route that is spelled out
_NAMES: dict[str, str] = {}  # every fixed segment, by its spelling with hyphens
_PREFIX_OF: dict[str, str] = {}  # by collection: its plug-in's prefix, or "" if it has none
for _endpoint in (endpoint for each in OPERATIONS for endpoint in each.endpoints):
    _steps = tuple(_endpoint.path.split("/"))
    _NAMES |= {step.replace("_", "-"): step for step in _steps if not step.startswith("*")}
    if _steps[0] in PLUGIN_PREFIXES:
        _PREFIX_OF[_steps[1]] = _steps[0]
    elif _steps[0] != "*":
        _PREFIX_OF[_steps[0]] = ""
    if _steps[-1] != "**":
        _METHODS[_steps].add(_endpoint.method)


def read_address(head: Head) -> Address:
    parts = list(head.segments[1:] if head.segments[:1] == (_MOUNT_POINT,) else head.segments)
    has_version = parts[:1] == [PREFIX]
    segments = _canonical(parts[1:]) if has_version else parts
    plain = address(head, segments)
    # One router obeys `?_method=` and the other does not, so either method could be the real one.
    is_overridden = head.method != head.sent_method
    return plain._replace(
        is_write=plain.is_write or head.sent_method not in READ_METHODS,
        is_clear=plain.is_clear
        and has_version
        and not is_overridden
        and "//" not in unquote(head.sent_path).partition(PREFIX)[2]
        and _has_one_meaning(head.method, segments),
    )


def _canonical(parts: Sequence[str]) -> list[str]:
    """The segments as the catalog spells them."""
    segments = list(parts[:-1] if parts and not parts[-1] else parts)
    is_a_tag = segments[-2:-1] == [_TAGS]
    if segments and not is_a_tag:  # a file extension, such as .json, only names a format
        segments[-1] = segments[-1].rpartition(".")[0] or segments[-1]
    named = len(segments) - is_a_tag
    segments[:named] = [_NAMES.get(each.replace("_", "-"), each) for each in segments[:named]]
    # pecan serves every collection under every plug-in's prefix, so qos/ports is ports.
    if len(segments) > 1 and segments[0] not in _PREFIX_OF and segments[1] in _PREFIX_OF:
        del segments[0]
    if segments and (prefix := _PREFIX_OF.get(segments[0])):
        segments.insert(0, prefix)
    return segments


def _has_one_meaning(method: str, segments: Sequence[str]) -> bool:
    steps = segments[:-1] if segments[-2:-1] == [_TAGS] else segments
    if any(each in _ATTRIBUTES or each.startswith("_") for each in steps):
        return False
    # A POST with a form can name another method in its body, and so reach another handler.
    pattern = tuple("*" if index % 2 else each for index, each in enumerate(segments))
    return method != "POST" or method in _METHODS.get(pattern, [method])
