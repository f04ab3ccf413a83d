"""Take values out of gathered facts."""

from collections.abc import Mapping, Sequence

from webhook.model import Facts, Gap, Json


def withheld(facts: Facts, gaps: Mapping[str, Gap]) -> Facts:
    """The facts with a gap in place of the variable at each dotted path.

    A rule that reads such a variable then cannot be decided, which is better than a wrong result.
    `facts.subjects` is left as it is.
    """

    def without(part: Facts) -> Facts:
        values = part.values
        for path in gaps:
            values = without_path(values, path.split("."))
        return part._replace(values=values, gaps={**gaps, **part.gaps})

    return facts.edited(without)


def only(facts: Facts, paths: Sequence[str]) -> Facts:
    """The facts with just the variables at these dotted paths."""
    return facts._replace(values=_kept(facts.values, [path.split(".") for path in paths]))


def _kept(value: Json, paths: Sequence[Sequence[str]]) -> Json:
    if not all(paths):
        return value
    if isinstance(value, list):
        return [_kept(item, paths) for item in value]
    within = {name: [path[1:] for path in paths if path[0] == name] for name in value}
    return {name: _kept(value[name], inner) for name, inner in within.items() if inner}


def without_path(value: Json, names: Sequence[str]) -> Json:
    if isinstance(value, list):
        return [without_path(item, names) for item in value]
    first, *rest = names
    if not isinstance(value, Mapping) or first not in value:
        return value
    if rest:
        return {**value, first: without_path(value[first], rest)}
    return {name: item for name, item in value.items() if name != first}
