"""Counts and names, as reports write them."""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def named(name: str, id_: str) -> str:
    """A name with its id, as in "web (d3e0a1c2...)", or one alone if the other adds nothing."""
    return f"{name} ({id_})" if name and id_ and name != id_ else id_ or name
