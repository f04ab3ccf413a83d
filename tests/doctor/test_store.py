"""The check of the reservation store. tests/cloud/test_store_setup.py tries MariaDB."""

from tests.doctor.support import QUOTA, rules
from webhook.doctor.store import check_store
from webhook.reservations.database import Database


def check(path, rule=QUOTA):
    return check_store(Database.at(f"sqlite:///{path}"), rules(rule), 5)


def test_it_makes_no_file_that_the_service_could_not_write(tmp_path):
    assert check(tmp_path / "store").level == "ok"
    assert list(tmp_path.iterdir()) == []


def test_a_missing_folder_matters_only_to_rules_that_need_a_store(tmp_path):
    found = check(tmp_path / "no such/store")
    assert (found.level, found.command) == ("error", f"install -d -o USER '{tmp_path}/no such'")
    assert check(tmp_path / "no such/store", "require: flavor.vcpus < 9").level == "ok"


def test_a_file_must_be_a_database(tmp_path):
    (tmp_path / "store").touch()
    assert "can be written" in check(tmp_path / "store").message
    (tmp_path / "other").write_text("some other file " * 100)
    assert "not a database" in check(tmp_path / "other").message
