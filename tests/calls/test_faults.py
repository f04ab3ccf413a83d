import pytest

from webhook.calls.faults import fault_body, plain_fault
from webhook.model import Verdict, Violation
from webhook.services.nova.service import SERVICE as NOVA


@pytest.mark.parametrize(
    ("status", "name"),
    [(400, "badRequest"), (409, "conflictingRequest"), (413, "overLimit"), (422, "computeFault")],
)
def test_a_fault_has_novas_name_for_its_status(status, name):
    fault = {"code": status, "message": "No. Request ID: req-1"}
    assert plain_fault(NOVA, status, "No", "req-1") == {name: fault}


def test_the_message_holds_every_reason_and_hint_once():
    violations = (Violation("p/a", "Too big", "Shrink it."), Violation("p/b", "Old.", "Shrink it."))
    fault = fault_body(NOVA, Verdict(False, 403, "boot", "hash", violations), "req-1")["forbidden"]
    assert fault["message"] == "Too big. Old. Shrink it. Request ID: req-1"
    assert [violation["rule"] for violation in fault["violations"]] == ["p/a", "p/b"]
    assert (fault["code"], fault["id"]) == (403, "req-1")
