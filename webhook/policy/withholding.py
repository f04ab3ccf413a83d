"""Take values out of gathered facts, so that a rule which reads one is undecided, not misled."""

from collections.abc import Mapping, Sequence

from webhook.model import Facts, Gap, Json


def withheld(facts: Facts, gaps: Mapping[str, Gap]) -> Facts:
    """The facts with a gap in place of the variable at each dotted path. Subjects are as before."""

    def without(part: Facts) -> Facts:
        values = part.values
        for path in gaps:
            values = without_path(values, path.split("."))
        return part._replace(values=values, gaps={**gaps, **part.gaps})

    return facts.edited(without)


def without_path(value: Json, names: Sequence[str]) -> Json:
    if isinstance(value, list):
        return [without_path(item, names) for item in value]
    first, *rest = names
    if not isinstance(value, Mapping) or first not in value:
        return value
    if rest:
        return {**value, first: without_path(value[first], rest)}
    return {name: item for name, item in value.items() if name != first}
