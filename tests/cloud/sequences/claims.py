"""Hold a predicted server against the one that the cloud then shows."""

from itertools import permutations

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
    if _are_objects(claimed) and len(claimed) == len(actual):  # in any order
        return min(
            (_of_pairs(claimed, order, open_fields, path) for order in permutations(actual)),
            key=len,
        )
    return [] if claimed == actual else [f"{path}: predicted {claimed!r}, but it is {actual!r}"]


def _are_objects(value):
    return isinstance(value, list) and value and isinstance(value[0], dict)


def _of_pairs(claimed, actual, open_fields, path):
    pairs = zip(claimed, actual, strict=True)
    return [each for pair in pairs for each in differences(*pair, open_fields, path)]
