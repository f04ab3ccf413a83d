"""tests/cloud/test_collation.py checks the same functions against real MariaDB."""

import string

import pytest

from webhook.model.collation import fold, may_be_same


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("env:prod", "ENV:Prod"),
        ("env:prod", "env:prod  "),
        ("owner", "ównér"),
        ("owner", "owne\u0301r"),
        ("owner", "own\u200ber\0"),
        ("owner", "owner \u200b"),
        ("strasse", "straße"),
        ("strase", "straße"),
        ("aero", "Ærø"),
        ("10", "\uff11\u0660"),
        ("ключ", "КЛЮЧ"),
        ("さーば", "サーバ"),
    ],
)
def test_keys_that_a_collation_may_take_for_one(a, b):
    assert may_be_same(a, b)
    assert fold(a) == fold(b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("owner", " owner"),
        ("owner", "owners"),
        ("a b", "ab"),
        ("env:prod", "env-prod"),
        ("web1", "web11"),
        ("ключ", "люк"),
        ("雲", "雨"),
        ("さーば", "たーば"),
        ("कम", "काम"),
        ("owner", "owner\ud800"),
    ],
)
def test_keys_that_every_collation_tells_apart(a, b):
    assert not may_be_same(a, b)


def test_printable_ascii_differs_only_by_case():
    characters = string.ascii_letters + string.digits + string.punctuation
    assert [fold(each) for each in characters] == list(characters.lower())
