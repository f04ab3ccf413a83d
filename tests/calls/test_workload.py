import threading

import pytest

from webhook.calls.workload import beside_others
from webhook.model import Facts
from webhook.model.facts import Subject

NOTHING = Facts(None, {}, {}, {})


@pytest.mark.parametrize(
    ("facts", "is_inline"),
    [
        (NOTHING._replace(subjects=(Subject(NOTHING),)), True),
        (NOTHING._replace(subjects=(Subject(NOTHING),) * 500), False),
        (NOTHING._replace(answers={"servers/" + "a" * 37 * 500: {}}), False),
    ],
)
async def test_only_a_call_that_touches_many_things_leaves_the_event_loop(facts, is_inline):
    assert (await beside_others(facts, threading.get_ident) == threading.get_ident()) is is_inline
