"""A refusal on request, with which an operator proves from outside that an API is guarded.

Under some policies no call to Cinder or Neutron is ever denied, so no denial can serve as the test.
"""

from webhook.calls import read
from webhook.model import Call, Gap
from webhook.services.registry import SERVICES

_HEADER = "x-admission-proof"


def with_proof(call: Call) -> Call:
    """The refusal says how the call was read, which shows a wrong service or mount point."""
    if _HEADER not in call.headers or call.fault:
        return call
    meaning = read(call)
    reading = f"{SERVICES[meaning.service].title}'s {meaning.operation}"
    message = f"X-Admission-Proof asks for this call to be refused. It was read as {reading}."
    return call._replace(fault=Gap("refused", 400, message))
