"""`diff` on rules that judge Cinder and Neutron. Where it has no example, it claims no proof."""

import pytest

from tests.tools.diff.test_diff import always, difference, text


def volume(require):
    return {"resource": "volume", "require": require}


def closed(port):
    is_open = f"r.tcp && r.public && r.port_min <= {port} && {port} <= r.port_max"
    return {"resource": "security-group", "require": f"!security_group.rules.exists(r, {is_open})"}


def on(operation, service, require):
    return {"operations": [operation], "services": [service], "require": require}


@pytest.mark.parametrize(
    ("old", "new", "result"),
    [
        ([volume("volume.size_gb <= 100")], [volume("volume.size_gb < 101")], "same"),
        ([volume("volume.size_gb <= 100")], [volume("volume.size_gb <= 50")], "tighter"),
        ([volume("volume.encrypted")], [volume("true")], "looser"),
        (["true"], [on("volume-extend", "cinder", "volume.size_gb <= 9")], "tighter"),
        (["true"], [closed(22)], "tighter"),
        # A boot need not make a volume, so a ban on volumes implies nothing about boots.
        ([volume("false")], [volume("false"), "flavor.vcpus < 4"], "tighter"),
        ([volume("false")], [volume("false"), always("server.name != 'a'")], "tighter"),
        # An admin may extend the volume of a server in another project.
        (
            [on("any", "cinder", "caller.project_id == 'a'")],
            [on("any", "cinder", "caller.project_id == 'a'"), volume("project.id == 'a'")],
            "unknown",
        ),
        # Cinder's first microversion is 0, and a write that is not listed has any method.
        (["true"], [on("volume-snapshot-create", "cinder", "request.microversion > 0")], "tighter"),
        (["true"], [on("other", "cinder", "request.method == 'PUT'")], "tighter"),
    ],
)
def test_an_edit(old, new, result):
    assert difference(text(*old), text(*new)).result == result
