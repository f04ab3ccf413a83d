"""What stops `serve` from starting, and how its settings arrive."""

import signal
import socket

import pytest
import trustme

from tests.server.lab import MEMBER, boot, inventory, policy
from tests.support.serving import serve
from webhook.cli.serve import command


@pytest.fixture
def lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "lab.yaml").write_text(policy())
    (tmp_path / "inventory.json").write_text(inventory())
    (tmp_path / "secret").write_text("open sesame")
    (tmp_path / "blank").write_text("\n")
    trustme.CA().issue_cert("lab").private_key_and_cert_chain_pem.write_to_path("server.pem")
    yield tmp_path
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGHUP])


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--host 0.0.0.0 --allow-unauthenticated", "loopback only"),
        ("--host :: --secret-file secret", "loopback only"),
        ("--host 0.0.0.0 --inventory inventory.json", "--allow-unauthenticated"),
        ("--host 0 --inventory inventory.json --tls-cert server.pem", "--allow-unauthenticated"),
        ("--trust-identity", "--secret-file or --tls-client-ca"),
        ("--trust-identity --tls-cert server.pem", "--secret-file or --tls-client-ca"),
        ("--tls-client-ca server.pem", "--tls-client-ca needs --tls-cert"),
        ("--tls-cert secret", "secret: not a PEM certificate"),
        ("--tls-cert server.pem --tls-client-ca secret", "secret: not a PEM certificate"),
        ("--secret-file blank", "holds no secret"),
        ("--secret-file absent", "does not exist"),
        ("--inventory inventory.json --os-cloud lab", "not both"),
        ("--inventory absent.json", "absent.json"),
        ("--shadow absent", "absent"),
        ("--upstream nova", "--upstream must be"),
        ("--accel-redirect nova", "such as @nova"),
        ("--no-redact user_dta", "Did you mean user_data?"),
        ("--shadow . --log logs/a", "would be read as policies"),
        ("--workers 0", "--workers"),
        ("--client-timeout nan", "--client-timeout"),
    ],
)
def test_a_wrong_setting_is_named(cli, lab, monkeypatch, flags, words):
    monkeypatch.setattr("webhook.cli.serve.run", lambda *_: pytest.fail("it would have served"))
    result = cli("serve", "--port", 0, "--policies", "lab.yaml", *flags.split())
    assert (result.exit_code, result.stdout) == (2, "")
    assert words in result.stderr


@pytest.mark.parametrize(
    ("text", "count"),
    [
        (policy().replace("mode: warn", "mode: block-it").replace("hint:", "mesage:"), 2),
        ("- 7\n", 1),
    ],
)
def test_a_broken_set_gives_the_errors_that_check_gives(cli, lab, text, count):
    (lab / "lab.yaml").write_text(text)
    served = cli("serve", "--port", 0, "--policies", "lab.yaml")
    errors = [line for line in served.stderr.splitlines() if line.startswith("lab.yaml:")]
    assert (served.exit_code, len(errors)) == (2, count)
    assert all(error in cli("check", "lab.yaml").output for error in errors)


@pytest.mark.parametrize("workers", [1, 2])
def test_a_log_that_cannot_be_opened_stops_start_up(lab, workers):
    with (
        pytest.raises(AssertionError, match=r"^The decision log cannot be written: secret/log"),
        serve("--policies", "lab.yaml", "--log", "secret/log", "--workers", workers),
    ):
        pass


def test_a_port_in_use_is_named(lab):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with (
            pytest.raises(AssertionError, match=f"^Cannot listen on 127.0.0.1:{port}: Address"),
            serve("--policies", "lab.yaml", "--port", port),
        ):
            pass


@pytest.mark.parametrize(
    "consent",
    ["--allow-unauthenticated", "--secret-file secret", "--tls-cert server.pem --tls-client-ca ca"],
)
def test_a_proof_or_the_flag_opens_other_addresses(cli, lab, monkeypatch, consent):
    started = []
    monkeypatch.setattr("webhook.cli.serve.run", lambda _, address: started.append(str(address)))
    monkeypatch.setattr("webhook.cli.serve.send_events_to_stderr", lambda: None)
    trustme.CA().cert_pem.write_to_path("ca")
    flags = f"--host :: --policies lab.yaml --inventory inventory.json {consent}"
    assert (cli("serve", *flags.split()).exit_code, started) == (0, ["[::]:8080"])


def test_every_flag_has_its_variable():
    for option in command.params:
        assert option.envvar == f"NOVA_ADMISSION_{option.name.upper()}"


def test_settings_come_from_variables(lab):
    (lab / "with space.yaml").write_text(policy(0, "strict"))
    settings = {
        "POLICIES": "lab.yaml:with space.yaml",
        "INVENTORY": "inventory.json",
        "ENGINE": "Portable",
        "HOST": "localhost",
        "REDACT": "badge* pin",
        "NO_REDACT": "*token*",
        "GATHER": "all",
    }
    with serve(env={f"NOVA_ADMISSION_{name}": value for name, value in settings.items()}) as server:
        assert server.events("serving")[0]["engine"] == "portable"
        body = boot("8", metadata={"badge_no": "hidden-1", "pin": "hidden-2", "token": "shown"})
        violations = server.call("POST", "/v1/boot", body, MEMBER).fault["violations"]
        assert {violation["rule"] for violation in violations} == {"lab/small", "strict/small"}
        assert ("hidden-" in server.stdout(), "shown" in server.stdout()) == (False, True)
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait() == 0
