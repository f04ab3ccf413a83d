"""Hold a predicted thing against the one that the cloud then shows."""

MAPS = {"metadata", "properties", "extra_specs", "resources", "flavors"}  # compared whole
UNOBSERVABLE = {"field"}  # a place in the request's body


def differences(claimed, actual, open_fields=(), path="server"):
    """Where the two differ. A field that is unavailable is absent from `claimed`.

    The empty value of one of the `open_fields` leaves the choice to the cloud.
    """
    name = path.rpartition(".")[2]
    if claimed == "" and path in open_fields:
        return []
    if isinstance(claimed, dict) and name not in MAPS:
        return [
            difference
            for key in sorted(claimed.keys() - UNOBSERVABLE)
            for difference in differences(claimed[key], actual[key], open_fields, f"{path}.{key}")
        ]
    if _are_objects(claimed) and len(claimed) == len(actual):
        return _in_any_order(claimed, actual, open_fields, path)
    if isinstance(claimed, list) and path in open_fields and len(claimed) == len(actual):
        claimed, actual = [], [each for each in claimed if each and each not in actual]
    return [] if claimed == actual else [f"{path}: predicted {claimed!r}, but it is {actual!r}"]


def _are_objects(value):
    return isinstance(value, list) and value and isinstance(value[0], dict)


def _in_any_order(claimed, actual, open_fields, path):
    """Pairs up the closest items first, and among those the claims that leave the least open."""
    pairs = [
        (differences(one, other, open_fields, path), len(differences(one, other)), i, j)
        for i, one in enumerate(claimed)
        for j, other in enumerate(actual)
    ]
    found, paired = [], set()
    for unlike, _, i, j in sorted(pairs, key=lambda pair: (len(pair[0]), pair[1])):
        if paired.isdisjoint(ends := {("claimed", i), ("actual", j)}):
            found += unlike
            paired |= ends
    return found
