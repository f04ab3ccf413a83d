"""Where the store is, and its format."""

import sqlite3
import tempfile
import time
from contextlib import closing

import pytest

from tests.reservations.world import boot
from webhook.model import UserError
from webhook.reservations.database import Database
from webhook.reservations.reservation import Scopes
from webhook.reservations.store import Store, StoreError


def opened(file):
    return closing(Store(Database.at(f"sqlite:///{file}"), timeout=60))


def test_a_store_of_a_later_format_is_refused_and_left_alone(tmp_path):
    with opened(tmp_path / "x") as store:
        store.check()
    with closing(sqlite3.connect(tmp_path / "x")) as raw, raw:
        raw.execute("UPDATE nova_admission_store SET format = 2")
    with opened(tmp_path / "x") as store, pytest.raises(StoreError, match="has format 2"):
        store.read(Scopes(frozenset("a")), time.monotonic())


async def test_what_has_expired_is_deleted(world, tmp_path):
    def rows():
        with closing(sqlite3.connect(tmp_path / "store.sqlite")) as raw:
            return raw.execute("SELECT count(*) FROM nova_admission_reservations").fetchone()[0]

    world.enforce("usage.servers <= 9")
    await world.statuses(boot(), boot())
    world.pass_time(421)
    await world.statuses(boot())
    await world.desk.check()
    assert rows() == 1


@pytest.mark.parametrize(
    ("url", "message"),
    [
        ("postgresql://u:s3cret@db/x", "must be SQLite or MariaDB"),
        ("mysql://u:s3c@ret@db/x", "more than one @"),
        ("mysql://u:p@s3c/r?et@db/x", "more than one @"),
        ("mysql://u@db/x?s3cret=1", "may have only these options"),
        ("sqlite:////tmp/x?timeout=s3c", "takes no options"),
        ("mysql://u:s3cret/x", "cannot be read"),
        ("mysql://u:s3cret@db", "names no file or database"),
        ("sqlite://", "names no file or database"),
        ("/var/lib/store.sqlite", "cannot be read"),
        ("sqlite:////no/such/folder/x", "/no/such/folder is missing or cannot be written"),
    ],
)
def test_a_wrong_url_is_refused_without_being_shown(url, message):
    with pytest.raises(UserError, match=message) as refused:
        Database.at(url).require_folder()
    assert "s3c" not in str(refused.value)


@pytest.mark.parametrize(
    ("password", "options"),
    [("s3c€ret", ""), ("s3cret", "&charset=latin9&plugin=dbcounter"), ("s3cret", "&ssl_ca=/no")],
)
def test_a_url_that_does_not_connect_is_an_outage_and_no_crash(tmp_path, password, options):
    database = Database.at(f"mysql://u:{password}@localhost/x?unix_socket={tmp_path}/no{options}")
    with pytest.raises(StoreError, match="No such file") as failed:
        Store(database, timeout=1).check()
    assert "s3c" not in str(failed.value)


def test_the_default_store_is_never_in_a_folder_that_others_can_write(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    Database.default("cloud").require_folder()
    (private,) = tmp_path.iterdir()
    private.chmod(0o777)
    with pytest.raises(UserError, match="not a folder of this user's alone"):
        Database.default("cloud").require_folder()
