"""The examples that make the shared store, against real MariaDB."""

import stat
import subprocess

import pytest

from tests.cloud.deploying import ROOT
from tests.cloud.rig.admission import serving
from tests.cloud.rig.ansible import run_playbook
from tests.cloud.rig.mariadb import query, running_mariadb
from tests.doctor.support import QUOTA, rules
from tests.support.serving import wait_for
from webhook import documents
from webhook.doctor.store import check_store
from webhook.reservations.database import Database

PASSWORD, ROOT_PASSWORD = "kZ3vQ8mT1xW5", "root's $ecret"
# Stands in for docker and systemctl. It notes its arguments, and runs what `exec` is given.
RECORDER = """#!/bin/sh
echo "${0##*/} $*" >> "${0%/*}/commands"
[ "$1" != exec ] || { shift 3; exec "$@"; }
"""


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    with running_mariadb(tmp_path_factory.mktemp("mariadb") / "log") as socket:
        query(socket, "DELETE FROM mysql.global_priv WHERE user = ''; FLUSH PRIVILEGES")
        yield socket


def assert_serve_can_use(file, socket, cloud):
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    file.write_text(f"{file.read_text().strip()}?unix_socket={socket}")  # ours has no TCP port
    query(socket, "DROP DATABASE nova_admission; CREATE DATABASE nova_admission")
    names = ROOT / "examples/cookbook/unique-names.yaml"
    with serving(cloud, "--policies", names, "--database-file", file) as server:
        wait_for(lambda: server.call("GET", "/readyz").json["store"])
    assert query(socket, "SHOW TABLES FROM nova_admission")


def test_the_script_makes_a_database_and_never_replaces_a_password(mariadb, shared_cloud, tmp_path):
    command = [ROOT / "examples/deploy/make-database.sh", "localhost", tmp_path / "database"]
    query(mariadb, subprocess.check_output(command, text=True))
    again = subprocess.run(command, capture_output=True, text=True)
    assert (again.returncode, again.stdout) == (1, "")
    assert_serve_can_use(tmp_path / "database", mariadb, shared_cloud)


def test_kollas_playbook_makes_it_with_no_password_on_a_command_line(
    mariadb, shared_cloud, tmp_path
):
    quoted = ROOT_PASSWORD.replace("'", "''")
    query(mariadb, f"CREATE USER boss@localhost IDENTIFIED BY '{quoted}'")
    query(mariadb, "GRANT ALL ON *.* TO boss@localhost WITH GRANT OPTION")
    for name in ("docker", "systemctl"):
        (tmp_path / name).write_text(RECORDER)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "proxysql/users").mkdir(parents=True)
    client = ["mariadb", "--no-defaults", f"--socket={mariadb}", "--user=boss"]
    variables = {
        "database_password": ROOT_PASSWORD,
        "kolla_container_engine": tmp_path / "docker",
        "kolla_internal_vip_address": "localhost",
        "node_config_directory": tmp_path,
        "nova_admission_database_client": client,
        "nova_admission_database_file": tmp_path / "database",
        "nova_admission_database_password": PASSWORD,
        "nova_admission_restart": [tmp_path / "systemctl", "try-restart"],
        "nova_admission_restart_seconds": 0,
    }
    groups = {name: {"ctl1": {}} for name in ("control", "loadbalancer", "mariadb")}
    playbook = ROOT / "examples/installers/kolla-ansible/store.yaml"
    run = run_playbook(playbook, tmp_path, groups, variables, ANSIBLE_VERBOSITY="1")

    assert run.returncode == 0, run.stdout
    commands = (tmp_path / "commands").read_text()
    assert [" ".join(line.split()[:2]) for line in commands.splitlines()] == [
        "docker restart",
        "docker exec",
        "systemctl try-restart",
    ]
    assert not any(secret in commands + run.stdout for secret in (PASSWORD, ROOT_PASSWORD))
    (users,), _ = documents.load(tmp_path / "proxysql/users/nova-admission.yaml")
    (user,) = users.data["mysql_users"]
    assert (user["username"], user["password"]) == ("nova_admission", PASSWORD)
    assert_serve_can_use(tmp_path / "database", mariadb, shared_cloud)


def test_doctors_command_makes_a_store_that_was_missing(mariadb):
    url = f"mysql://late:{PASSWORD}@localhost/late-db?unix_socket={mariadb}"
    found = check_store(Database.at(url), rules(QUOTA), 60)
    assert (found.level, "Access denied" in found.message) == ("error", True)
    assert PASSWORD not in str(found)
    show = found.command.replace("mariadb -e", "printf %s").replace("PASSWORD", PASSWORD)
    query(mariadb, subprocess.check_output(show, shell=True, text=True))
    assert check_store(Database.at(url), rules(QUOTA), 60).level == "ok"
