"""Edits to the files of a running process."""

import errno
import json
import os
import resource
import shutil
import signal

import pytest

from tests.server.lab import MEMBER, boot, boots, inventory, policy, save, serve_lab, traffic
from tests.support.serving import wait_for
from webhook.server.reload.watched import Watched

BROKEN = policy().replace("flavor.vcpus <= 4", "1 <")


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lab")
    with serve_lab(folder, "--log", folder / "log") as server:
        yield server, folder


@pytest.fixture
def lab(running):
    """The process and its policy folder, which is put back afterwards."""
    server, folder = running
    policies = folder / "policies"
    yield server, policies
    shutil.rmtree(policies, ignore_errors=True)
    policies.mkdir()
    save(policies / "lab.yaml", policy())
    first = server.events("serving")[0]["policy_set"]
    wait_for(lambda: (now := described(server))["policy_set"] == first and is_ok(now))


def described(server):
    return server.call("GET", "/v1/policies").json


def is_ok(description):
    return all(part["ok"] for part in description["reload"].values())


def errors(server, source="policies"):
    return described(server)["reload"][source]["errors"]


@pytest.mark.parametrize("write", [save, lambda path, text: path.write_text(text)])
def test_a_saved_edit_goes_live_and_is_kept_beside_the_log(lab, write):
    server, policies = lab
    assert not boots(server, "8")
    write(policies / "lab.yaml", policy(8))
    wait_for(lambda: boots(server, "8"))
    digest = described(server)["policy_set"].split(":")[-1]
    assert list((policies.parent / "log").rglob(f"*{digest}*"))


def test_a_new_folder_brings_its_rules_and_a_deleted_file_takes_them_away(lab):
    server, policies = lab
    (policies / "a/b").mkdir(parents=True)
    save(policies / "a/b/strict.yml", policy(0, "strict"))
    wait_for(lambda: not boots(server, "1"))
    (policies / "a/b/strict.yml").unlink()
    wait_for(lambda: boots(server, "1"))


@pytest.mark.parametrize("name", ["boot.schema.json", "../outside.schema.json"])
def test_an_edit_to_a_schema_file_goes_live(lab, name):
    server, policies = lab
    save(policies / name, "{")
    save(policies / "lab.yaml", f"{policy()}  - {{id: s, operations: [boot], schema: {name}}}\n")
    wait_for(lambda: errors(server))
    save(policies / name, json.dumps({"required": ["absent"]}))
    wait_for(lambda: not boots(server, "1"))
    save(policies / name, json.dumps({"required": ["server"]}))
    wait_for(lambda: boots(server, "1"))


def test_a_configmaps_links_give_one_policy_and_their_swap_goes_live(lab):
    server, policies = lab
    for version, limit in (("..v1", 0), ("..v2", 8)):
        (policies / version).mkdir()
        (policies / version / "p.yaml").write_text(policy(limit))
    (policies / "..data").symlink_to("..v1")
    (policies / "p.yaml").symlink_to("..data/p.yaml")
    (policies / "lab.yaml").unlink()
    wait_for(lambda: not boots(server, "1"))
    assert len(server.call("POST", "/v1/boot", boot("1"), MEMBER).fault["violations"]) == 1
    (policies / "..data_tmp").symlink_to("..v2")
    (policies / "..data_tmp").replace(policies / "..data")
    wait_for(lambda: boots(server, "8"))


def test_a_broken_edit_keeps_the_last_good_set_and_shows_until_it_is_mended(lab):
    server, policies = lab
    failures = server.metric("reloads_total", result="failed")
    save(policies / "lab.yaml", BROKEN)
    (error,) = wait_for(lambda: errors(server))
    assert error.startswith(f"{policies / 'lab.yaml'}:7:")
    wait_for(lambda: [error] in [event["errors"] for event in server.events("reload_failed")])
    assert server.metric("reload_failing", source="policies") == 1
    assert server.metric("reloads_total", result="failed") == failures + 1
    assert (boots(server, "1"), boots(server, "8")) == (True, False)
    assert server.call("GET", "/readyz").status == 200

    save(policies / "lab.yaml", policy(2))
    save(policies / "second.yaml", policy(2, "second"))

    def rules():
        answer = server.call("POST", "/v1/boot", boot("8"), MEMBER)
        return {violation["rule"] for violation in answer.fault["violations"]}

    wait_for(lambda: rules() == {"lab/small", "second/small"})
    assert (errors(server), server.metric("reload_failing")) == ([], 0)


@pytest.mark.parametrize("lose", [shutil.rmtree, lambda folder: (folder / "lab.yaml").unlink()])
def test_a_folder_that_vanishes_or_empties_allows_nothing_new(lab, lose):
    server, policies = lab
    lose(policies)
    assert str(policies) in wait_for(lambda: errors(server))[0]
    assert (boots(server, "1"), boots(server, "8")) == (True, False)
    policies.mkdir(exist_ok=True)
    save(policies / "lab.yaml", policy(8))
    wait_for(lambda: boots(server, "8"))


def test_the_inventory_reloads_too(lab):
    server, policies = lab
    path = policies.parent / "inventory.json"
    save(path, inventory(small_vcpus=6))
    wait_for(lambda: not boots(server, "1"))
    save(path, '{"flavors": [')
    assert str(path) in wait_for(lambda: errors(server, "inventory"))[0]
    assert "4 vCPUs" in server.call("POST", "/v1/boot", boot("1"), MEMBER).fault["message"]
    save(path, inventory())
    wait_for(lambda: boots(server, "1"))


@pytest.mark.slow
def test_100_reloads_under_load_lose_no_request_and_mix_no_sets(tmp_path):
    limits = {}
    with serve_lab(tmp_path, "--reload-interval", 0) as server:
        limits[server.events("serving")[0]["policy_set"]] = 4
        with traffic(server) as seen:
            for turn in range(100):
                limit = 10 + turn if turn % 2 else -turn
                save(tmp_path / "policies/lab.yaml", policy(limit))
                server.process.send_signal(signal.SIGHUP)
                wait_for(lambda: described(server)["policy_set"] not in limits)
                limits[described(server)["policy_set"]] = limit
        logged = {record["id"] for record in server.decisions()}
    assert (seen.errors, len(limits)) == ([], 101)
    assert len({verdict["policy_set"] for verdict in seen.verdicts}) > 10
    assert logged == {verdict["id"] for verdict in seen.verdicts}
    for verdict in seen.verdicts:
        limit = limits[verdict["policy_set"]]
        expected = [] if limit >= 8 else [f"The limit is {limit} vCPUs."]
        assert [violation["message"] for violation in verdict["violations"]] == expected


def test_answers_go_on_while_a_reload_is_stuck(lab):
    server, policies = lab
    path = policies.parent / "inventory.json"
    path.unlink()
    os.mkfifo(path)
    with path.open("w") as pipe:  # opens once the reload has begun to read
        assert (boots(server, "1"), boots(server, "8")) == (True, False)
        save(path, inventory())
        pipe.write(inventory())


def test_what_changed_while_it_was_loading_is_not_used(tmp_path):
    path = tmp_path / "file"
    path.write_text("first")
    edits = []

    def load():
        text = path.read_text()
        if edits:
            path.write_text(edits.pop())
        return text

    watched = Watched("file", lambda: [path], load)
    path.write_text("half")
    edits.append("the whole")
    assert (watched.refresh(), watched.state.value) == (False, "first")
    assert (watched.refresh(), watched.state.value) == (True, "the whole")
    assert not watched.refresh()


@pytest.mark.parametrize("polling", [True, False])
def test_a_failed_load_is_tried_again_and_reported_once(tmp_path, monkeypatch, polling):
    monkeypatch.setattr("webhook.server.reload.watched.RETRY_SECONDS", 0)
    monkeypatch.setattr("webhook.server.reload.watched._RETRY_COST_FACTOR", 0)
    path = tmp_path / "file"
    path.write_text("first")
    failures = []

    def load():
        if failures:
            raise failures.pop()
        return path.read_text()

    watched = Watched("file", lambda: [path], load)
    path.write_text("the second")
    failures += [OSError(errno.EMFILE, "Too many open files")] * 2
    assert watched.refresh(force=True)
    assert (watched.refresh(polling=polling), watched.state.value) == (False, "first")
    assert watched.refresh(polling=polling)
    assert (watched.state.value, watched.state.errors) == ("the second", ())

    failures.append(OSError(errno.EIO, "Input/output error"))
    assert watched.refresh(force=True)
    path.write_text("half of a deployment")
    assert watched.refresh(polling=polling) == polling  # or else an edit waits for SIGHUP


@pytest.mark.parametrize("interval", [0.05, 0])
def test_files_replaced_while_no_descriptor_is_left_are_loaded_later(tmp_path, interval):
    (tmp_path / "secret").write_text("old")
    flags = ["--secret-file", tmp_path / "secret", "--reload-interval", interval]
    with serve_lab(tmp_path, *flags) as server:
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, (3, limits[1]))
        save(tmp_path / "secret", "new")
        save(tmp_path / "policies/lab.yaml", policy(1))
        save(tmp_path / "inventory.json", inventory(small_vcpus=2))
        if not interval:
            server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: len({event["source"] for event in server.events("reload_failed")}) == 3)
        resource.prlimit(server.process.pid, resource.RLIMIT_NOFILE, limits)
        wait_for(lambda: not server.metric("reload_failing"))
        headers = {**MEMBER, "X-Admission-Secret": "new"}
        wait_for(lambda: server.call("POST", "/v1/boot", boot("1"), headers).status == 400)


def test_an_inventorys_warnings_are_logged_after_a_reload(lab):
    server, policies = lab
    brief = json.loads(inventory())
    brief["flavors"].append({"id": "9", "name": "brief", "links": []})
    save(policies.parent / "inventory.json", json.dumps(brief))
    assert "inventory.json" in wait_for(lambda: server.events("inventory_warning"))[0]["warning"]
    save(policies.parent / "inventory.json", inventory())
