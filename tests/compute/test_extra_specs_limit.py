import pytest

from webhook.compute import read
from webhook.model import Call
from webhook.model.limits import MAX_EXTRA_SPECS


@pytest.mark.parametrize(
    ("count", "message"),
    [
        (MAX_EXTRA_SPECS, None),
        (MAX_EXTRA_SPECS + 1, "The field extra_specs must have at most 256 keys."),
    ],
)
def test_one_call_sets_only_so_many_extra_specs(count, message):
    body = {"extra_specs": {f"key{n}": "x" for n in range(count)}}
    fault = read(Call("POST", "/v2.1/flavors/1/os-extra_specs", {}, body)).fault
    assert (fault and fault.message) == message
