"""`fold` against real MariaDB: what a collation takes for one key must fold alike."""

from random import Random

import pytest

from tests.cloud.collations import COLLATIONS, equal_pairs
from tests.cloud.rig.mariadb import query, running_mariadb
from webhook.model.collation import fold

# Each has characters that a collation ignores, expands, contracts or reorders beside each other.
ALPHABETS = (
    "sSß\u1e9e\u017f \u00a0\u200b\0\t",
    "aAeEæÆáä\u0301\u0308\u0363 ",
    "lLł\u0140\u00b7\u0387 ",
    "\u0438\u0439\u0419\u0306\u0435\u0451\u0308",  # Cyrillic
    "\u03b1\u1fb3\u0345\u03b9\u03c3\u03c2\u03a3",  # Greek
    "\u0627\u0622\u0623\u0653\u0654\u0621\u0675\u0640",  # Arabic
    "\u0e01\u0e40\u0e32\u0e33\u0e4d\u0e48",  # Thai
    "\u0b95\u0bc6\u0bbe\u0bca\u0bd7\u0b92\u0b94",  # Tamil
    "\u0fb2\u0f71\u0f80\u0f81\u0f76\u0f77\u0f72\u0f73",  # Tibetan
    "\u304b\u304c\u30ab\uff76\u3099\uac00\u1100\u1161",  # kana and Hangul
)


@pytest.fixture(scope="module")
def socket(tmp_path_factory):
    with running_mariadb(tmp_path_factory.mktemp("mariadb") / "log") as path:
        yield path


@pytest.mark.parametrize("collation", COLLATIONS)
def test_every_character_folds_like_those_with_its_weights(socket, collation):
    pairs = list(equal_pairs(socket, collation))

    assert len(pairs) > 1000
    assert [(a, b) for a, b in pairs if fold(f"<{a}>") != fold(f"<{b}>")] == []


@pytest.mark.parametrize("collation", COLLATIONS)
def test_texts_that_the_database_groups_together_fold_alike(socket, collation):
    random = Random(1)
    texts = {
        "".join(random.choices(alphabet, k=random.randint(1, 4)))
        for alphabet in ALPHABETS
        for _ in range(1000)
    }
    values = ", ".join(f"(x'{text.encode().hex()}')" for text in texts)
    groups = query(
        socket,
        f"""CREATE DATABASE {collation} COLLATE {collation}; USE {collation};
        CREATE TABLE tags (tag VARCHAR(80)); INSERT INTO tags VALUES {values};
        SELECT GROUP_CONCAT(HEX(tag) SEPARATOR ' ') FROM tags GROUP BY tag HAVING COUNT(*) > 1""",
    )
    folds = [{fold(bytes.fromhex(text).decode()) for text in row[0].split()} for row in groups]

    assert len(groups) > 100
    assert [found for found in folds if len(found) > 1] == []
