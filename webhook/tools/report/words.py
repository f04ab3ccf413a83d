"""Counts and names, as reports write them."""


def plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def named(name: str, id_: str) -> str:
    """Such as "web (d3e0a1c2...)"; the id alone if the name adds nothing."""
    return f"{name} ({id_})" if name and name != id_ else id_
