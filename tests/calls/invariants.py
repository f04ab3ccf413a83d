"""What holds for any call at all. The property tests and fuzz/reader.py both check it."""

import math

import orjson

from webhook.calls import EVERYTHING, NO_REDACTION, gather, read
from webhook.calls.catalog import VARIABLES, operations_with
from webhook.calls.envelope import from_envelope, to_envelope
from webhook.model import READ, Gap
from webhook.model.variables import ListOf, MapOf, Struct

_PYTHON_TYPES = {"string": str, "int": int, "double": float, "bool": bool, "timestamp": str}


def check(call, source, caller):
    """Read and gather, check the results, and return them."""
    request = read(call)
    _check_plain(request.body)
    logged = orjson.loads(orjson.dumps(to_envelope(request.call)))
    replayed = from_envelope(logged, trust_caller=True)
    assert read(replayed, NO_REDACTION) == request
    assert read(replayed) == request
    if request.fault:
        assert 400 <= request.fault.status < 500
        _check_plain(list(request.fault))
    if request.fault or request.operation == READ:
        return request, None

    facts = gather(request, caller, EVERYTHING, source)
    variables = {name: field for name, field in VARIABLES.items() if name != "now"}
    _check_fields(facts.values, variables, "", request.operation, facts.gaps)
    _check_plain([list(gap) for gap in facts.gaps.values()])
    again = gather(read(replayed, NO_REDACTION), caller, EVERYTHING, _Logged(facts.answers))
    assert again == facts
    assert orjson.dumps(again.values) == orjson.dumps(facts.values)  # the order too
    return request, facts


class _Logged:
    def __init__(self, answers):
        self.answers = answers

    def look(self, kind, key, caller):
        answer = self.answers[f"{kind}/{key}"]
        return answer if isinstance(answer, Gap) else orjson.loads(orjson.dumps(answer))


def _check_fields(value, fields, prefix, operation, gaps):
    assert type(value) is dict
    assert value.keys() <= fields.keys(), prefix
    for name, field in fields.items():
        path = prefix + name
        if name in value:
            assert operation in operations_with(path), path
            _check_type(value[name], field.type, path, operation, gaps)
        elif operation in operations_with(path):
            assert path in gaps, f"{path} is neither known nor unavailable"


def _check_type(value, declared, path, operation, gaps):
    if isinstance(declared, Struct):
        _check_fields(value, declared.fields, f"{path}.", operation, gaps)
    elif isinstance(declared, ListOf):
        assert type(value) is list, path
        for item in value:
            _check_type(item, declared.item, path, operation, gaps)
    elif isinstance(declared, MapOf):
        assert type(value) is dict, path
        _check_plain(list(value))
        for item in value.values():
            _check_type(item, declared.value, path, operation, gaps)
    else:
        assert declared == "dyn" or type(value) is _PYTHON_TYPES[declared], path
        _check_plain(value)


def _check_plain(value):
    """Only what both CEL engines and JSON carry unchanged."""
    if type(value) is dict:
        assert all(type(key) is str for key in value)
        _check_plain([*value, *value.values()])
    elif type(value) is list:
        for item in value:
            _check_plain(item)
    elif type(value) is str:
        assert b"\0" not in value.encode()
    elif type(value) is float:
        assert math.isfinite(value)
    else:
        assert value is None or (type(value) in (int, bool) and abs(value) < 2**63)
