"""`boot.scheduler_hints`. tests/cloud/test_variables.py compares it with what Nova stores."""

import pytest

from tests.calls.support import call, facts

FIRST, SECOND = "os:scheduler_hints", "OS-SCH-HNT:scheduler_hints"


def gathered(more):
    sent = call("POST", "/v2.1/servers", {"server": {"name": "vm", "flavorRef": "10"}, **more})
    return facts(sent, needs=["boot.scheduler_hints"])


@pytest.mark.parametrize(
    ("more", "expected"),
    [
        ({}, {}),
        ({FIRST: {"a": "x", "b": ["y", "y"], "c": []}}, {"a": ["x"], "b": ["y", "y"], "c": []}),
        ({SECOND: {"a": [2, 2.5, True]}}, {"a": ["2", "2.5", "True"]}),
        ({SECOND: {"a": "x"}, FIRST: {}}, {}),
        ({FIRST: {"token": "hunter2"}}, {"token": ["✱******"]}),
    ],
)
def test_each_hint_is_a_list_of_strings(more, expected):
    assert gathered(more).values == {"boot": {"scheduler_hints": expected}}


@pytest.mark.parametrize("hints", [None, [], {"a": None}, {"a": {}}, {"a": [["x"]]}])
def test_what_nova_cannot_store_is_refused(hints):
    gap = gathered({FIRST: hints}).gaps["boot.scheduler_hints"]
    assert gap.status == 400
    assert FIRST in gap.field
