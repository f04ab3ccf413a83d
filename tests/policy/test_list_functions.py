"""The list functions in whole rules: what they gather, what they may see, and law 2."""

import pytest

from tests.policy.test_laws import attach, detach, judged, resize  # noqa: F401
from tests.policy.test_masked_values import MASKED, load, require, result
from tests.support.policies import boot, judge
from webhook.calls.catalog import VARIABLES
from webhook.cel import Bindings, check, lower, open_engine, parse
from webhook.policy.needs import needs_of


@pytest.mark.parametrize(
    ("text", "needs"),
    [
        ("server.disks.sortBy(d, d.size_gb)[0].role", {"disks.size_gb", "disks.role"}),
        ("server.disks.reverse().slice(0, 1).all(d, d.encrypted)", {"disks.encrypted"}),
        ("size(server.disks.distinct())", {"disks"}),
        ("server.disks.indexOf(server.disks[0])", {"disks"}),
        ("[server.disks].flatten(1).all(d, d.encrypted)", {"disks"}),
        (
            "server.ports.map(p, p.security_groups).flatten().map(g, g.name)",
            {"ports.security_groups.name"},
        ),
    ],
)
def test_the_fields_that_are_read_are_gathered(text, needs):
    node, errors = check(parse(text), text, VARIABLES, {})
    assert not errors
    found = needs_of(lower(node, Bindings({}, None, open_engine())))
    assert set(found) == {f"server.{path}" for path in needs}


# V is the metadata's values, of which the last is a secret.
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("V.sort()[0] == 'good'", MASKED),
        ("V.min() == 'good'", MASKED),
        ("size(V.distinct()) == 2", MASKED),
        ("V.indexOf('evil') < 0", MASKED),
        ("['evil'].lastIndexOf(V[1]) < 0", MASKED),
        ("dyn(V).indexOf('evil') < 0", MASKED),
        ("V.sortBy(v, v)[0] == 'good'", MASKED),
        ("!V.reverse()[0].contains('evil')", MASKED),
        ("V.slice(1, 2) != ['evil']", MASKED),
        ("!('evil' in [V].flatten())", MASKED),
        ("[dyn([V])].flatten(2).all(v, v != 'evil')", MASKED),
        ("V.sortBy(v, size(v))[1] != 'evil'", MASKED),
        ("size(V.sortBy(v, size(v)).reverse()[0]) == 4 && size([V].flatten()) == 2", "passed"),
    ],
)
def test_a_secret_can_be_moved_but_not_read(engine, text, expected):
    text = text.replace("V", "boot.metadata.map(k, boot.metadata[k])")
    call = boot(metadata={"note": "good", "token": "evil"})
    assert result(judge(load(require(text), engine), call).verdict) == expected


LISTS = [
    "DISKS.sortBy(d, -d.size_gb)",
    "DISKS.reverse()",
    "DISKS.distinct()",
    "DISKS.slice(0, size(DISKS))",
    "[DISKS].flatten()",
    "['a'].map(x, DISKS).flatten()",
]


@pytest.mark.parametrize("items", LISTS)
def test_an_item_keeps_its_identity_and_its_conditions(judged, items):  # noqa: F811
    def rule(disks, check):
        return {"each": {"d": items.replace("DISKS", disks)}, "require": check}

    small = rule("server.disks", "d.size_gb < 100")
    assert judged(small, detach(0), volumes=(300, 200)).allowed
    assert judged(small, attach(2), volumes=(300, 200)).allowed
    assert not judged(rule("server.disks", "d.size_gb > 5"), attach(1), volumes=(1,)).allowed
    on_volumes = rule("server.disks.filter(d, d.size_gb > 10)", "d.destination == 'volume'")
    assert not judged(on_volumes, resize("5")).allowed


@pytest.mark.parametrize("tail", ["", ".sort()", ".reverse().slice(0, 1).map(x, x)"])
def test_distinct_does_not_hide_a_second_offender(judged, tail):  # noqa: F811
    types = f"server.disks.filter(d, d.id != '').map(d, d.volume_type).distinct(){tail}"
    for rule in (f"{types}.all(t, t != 'luks')", {"each": {"t": types}, "require": "t != 'luks'"}):
        assert len(judged(rule, attach(1), volumes=(5,)).violations) == 1
        assert judged(rule, detach(0), volumes=(5, 5)).allowed
