"""List the ways that a call can turn out, so that a rule can be evaluated for each.

A choice is something that the call leaves open, such as the host that Nova will pick, and its
options are the possible values. A case is the facts with one option picked for each choice. Options
that look the same to a rule give only one case.
"""

from collections.abc import Iterator, Sequence
from itertools import product
from math import prod

from webhook.model import Facts, Gap, Json
from webhook.model.facts import Choice
from webhook.model.limits import MAX_VALUES_PER_BOOT
from webhook.model.variables import overlaps
from webhook.policy.withholding import withheld, without_path

_VALUES_PER_EVALUATION = 20  # what starting an evaluation costs, in values read
_TOO_MANY = Gap(
    "invalid",
    400,
    "This boot has too many servers for each to be checked. Boot fewer at once.",
    "server.max_count",
)


def depends_on_choices(facts: Facts, reads: Sequence[str]) -> bool:
    return any(_paths_read(choice, reads) for choice in facts.choices)


def cases(facts: Facts, reads: Sequence[str]) -> Iterator[Facts]:
    """One case for each combination of options that differs in the variables at `reads`.

    Each case remembers the options that it stands for, as its own choices. An Exception that reads
    more variables than its rule can then split the rule's cases further.
    """
    if not depends_on_choices(facts, reads):
        yield facts
        return
    for picked in product(*(_alike(choice, reads) for choice in facts.choices)):
        case = facts._replace(choices=picked)
        for choice in picked:
            if _paths_read(choice, reads):
                case = _with_first_option(case, choice)
        yield case


def within_limit(facts: Facts, reads: Sequence[str]) -> Facts:
    """The facts, unless a boot has too many servers for each to be evaluated.

    The servers' names are then replaced by a gap, so that a rule which reads them refuses the boot.
    """
    for servers in facts.choices:
        if servers.is_per_server and _paths_read(servers, reads):
            count = prod(len(_alike(choice, reads)) for choice in facts.choices)
            size = sum(_count(value_at(facts.values, path)) for path in reads)
            if count * (size + _VALUES_PER_EVALUATION) > MAX_VALUES_PER_BOOT:
                others = tuple(choice for choice in facts.choices if choice is not servers)
                nameless = withheld(
                    facts._replace(choices=()), dict.fromkeys(servers.paths, _TOO_MANY)
                )
                return nameless._replace(choices=others)
    return facts


def _paths_read(choice: Choice, reads: Sequence[str]) -> list[str]:
    return [read for read in reads if any(overlaps(read, path) for path in choice.paths)]


def _alike(choice: Choice, reads: Sequence[str]) -> list[Choice]:
    """The choice, split into groups of options that hold the same values at `reads`."""
    if not (paths := _paths_read(choice, reads)):
        return [choice]
    groups: dict[str, list[Facts]] = {}
    for option in choice.options:
        seen = [value_at(option.values, path) for path in paths], option.gaps
        groups.setdefault(repr(seen), []).append(option)
    return [choice._replace(options=tuple(group)) for group in groups.values()]


def _with_first_option(facts: Facts, choice: Choice) -> Facts:
    option, values = choice.options[0], facts.values
    for path in choice.paths:
        values = without_path(values, path.split("."))
    values = {**option.values, **values}
    for name, fields in option.values.items():
        values[name] = {**values[name], **fields}
    kept = {
        at: gap
        for at, gap in facts.gaps.items()
        if not any(f"{at}.".startswith(f"{path}.") for path in choice.paths)
    }
    return facts._replace(values=values, gaps={**kept, **option.gaps})


def value_at(value: Json, path: str) -> Json:
    """The value at a dotted path, or the whole list that the path leads into."""
    for step in path.split("."):
        if isinstance(value, dict):
            value = value.get(step)
    return value


def _count(value: Json) -> int:
    return len(value) if isinstance(value, list | dict) else 1
