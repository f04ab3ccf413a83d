"""Take values out of gathered facts, so that a rule which reads one is undecided, not misled."""

from collections.abc import Mapping, Sequence

from webhook.model import Facts, Gap, Json


def withheld(facts: Facts, gaps: Mapping[str, Gap]) -> Facts:
    """The facts with a gap in place of the variable at each dotted path. Subjects are as before."""
    values = facts.values
    for path in gaps:
        values = _removed(values, path.split("."))
    return facts._replace(values=values, gaps={**gaps, **facts.gaps})


def _removed(value: Json, names: Sequence[str]) -> Json:
    if isinstance(value, list):
        return [_removed(item, names) for item in value]
    first, *rest = names
    if not isinstance(value, Mapping) or first not in value:
        return value
    if rest:
        return {**value, first: _removed(value[first], rest)}
    return {name: item for name, item in value.items() if name != first}
