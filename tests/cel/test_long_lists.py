"""`map`, `filter` and `each` over a long list from the request, which the native engine splits."""

import pytest

from tests.calls.support import SAMPLE, call, image
from tests.policy.test_laws import loaded
from webhook.cel import standard
from webhook.judge import Judge

PARTS = "boot.name.split(',')"


def verdict(rule, count, engine):
    asked = {"name": ",".join(map(str, range(count))), "flavorRef": "2", "imageRef": image(2)}
    policies = loaded({"operations": ["boot"], **rule}, engine=engine)
    return Judge(policies).judge(call("POST", "/v2.1/servers", {"server": asked}), SAMPLE).verdict


@pytest.fixture
def splits(monkeypatch):
    """The start of each chunk that is made."""
    reads = []

    class Size(int):
        def __radd__(self, start):
            reads.append(start)
            return start + int(self)

    monkeypatch.setattr(standard, "CHUNK_ITEMS", Size(standard.CHUNK_ITEMS))
    return reads


@pytest.mark.parametrize("count", [100, 101, 250])
@pytest.mark.parametrize(
    ("require", "is_split"),
    [
        (f"{PARTS}.map(p, string(int(p))).join(',') == boot.name", True),
        (f"{PARTS}.filter(p, p != '7').map(p, p != '0', [int(p)])[6] == [8]", True),
        (
            f"{PARTS}.map(p, {{'n': double(p), 'none': null}})[99] == {{'n': 99.0, 'none': null}}",
            True,
        ),
        (f"[1, 2].map(n, {PARTS}.map(p, int(p) * n)[99]) == [99, 198]", True),
        (f"{PARTS}.map(p, now > now - duration(p + 's') ? 1 : 0)[99] == 1", True),
        (f"type({PARTS}.map(p, uint(p))[99]) == uint", False),
        (f"type({PARTS}.map(p, dyn(uint(p)))[99]) == uint", False),
        (
            f"{PARTS}.map(p, duration(p + 'ns')).filter(d, true)[1] == duration('1ns')",
            False,
        ),
    ],
)
def test_a_long_list_gives_what_a_short_one_does(require, is_split, count, engine, splits):
    assert verdict({"require": require}, count, engine).allowed
    assert bool(splits) is (is_split and count > 100 and engine == "native")


def test_each_names_the_item_that_fails(engine, splits):
    rule = {"each": {"part": PARTS}, "require": "part != '234'", "message": "Not ${part}."}
    assert [each.message for each in verdict(rule, 300, engine).violations] == ["Not 234."]
    assert bool(splits) is (engine == "native")


def test_an_error_in_a_late_item_denies(engine):
    rule = {"require": f"size({PARTS}.map(p, 1 / (int(p) - 234))) > 0"}
    assert [each.result for each in verdict(rule, 300, engine).outcomes] == ["errored"]


def test_a_computed_list_is_right_after_another_loop(engine):
    """The native engine's own `cel.bind` gets this wrong."""
    computed = f"{PARTS}.filter(p, p != '1').map(p, 7)"
    require = f"[{PARTS}.exists(p, p == '0') ? [] : [0], {computed}][1] == [7, 7]"
    assert verdict({"require": require}, 3, engine).allowed
