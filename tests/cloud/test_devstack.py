"""The DevStack plugin's phases, with the real services, and stand-ins for DevStack itself."""

import contextlib
import re
import subprocess
import sys

import pytest

from tests.cloud.deploying import ROOT, Certificates, catalog_endpoints, nginx_in_front, proven
from tests.cloud.rig.processes import CACHE, clean_environment, free_port

# The few functions of DevStack that the plugin calls. The proxies end with this script.
DEVSTACK = """
set -o errexit
function die { shift; echo "$*"; exit 1; }
function is_service_enabled { [[ " $ENABLED " == *" $1 "* ]]; }
function enable_service { ENABLED+=" $*"; }
function ipv6_unquote { echo "$1"; }
function run_process { $2 >"$DATA_DIR/$1.log" 2>&1 & PIDS+=" $!"; trap "kill $PIDS; wait" EXIT; }
declare -A GITDIR=([nova-admission]=$SOURCE)
source "$SOURCE/devstack/settings"
source "$SOURCE/devstack/plugin.sh" stack "$1"
"""


def run_phase(phase, folder, **variables):
    return subprocess.run(
        ["bash", "-c", DEVSTACK, "stack.sh", phase],
        env=clean_environment(SOURCE=ROOT, DATA_DIR=folder, **variables),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


@pytest.fixture
def old_python(tmp_path):
    """Runs `-c CODE` as if it were Python 3.9, and nothing else."""
    path = tmp_path / "python3.9"
    path.write_text(
        f"#!{sys.executable}\nimport sys\nsys.version_info = (3, 9, 21)\nexec(sys.argv[2])\n"
    )
    path.chmod(0o755)
    return path


def test_an_old_python_stops_the_stack_early_and_names_the_setting(old_python, tmp_path):
    result = run_phase("pre-install", tmp_path, PYTHON=old_python)
    assert result.returncode == 1
    assert f"needs Python 3.11 or later, which {old_python} is not" in result.stdout
    assert "NOVA_ADMISSION_PYTHON=" in result.stdout
    assert run_phase("pre-install", tmp_path, PYTHON=sys.executable).returncode == 0


def test_the_setting_installs_it_beside_an_old_python(old_python, tmp_path):
    for phase in ("pre-install", "install"):
        result = run_phase(phase, tmp_path, PYTHON=old_python, NOVA_ADMISSION_PYTHON=sys.executable)
        assert result.returncode == 0, result.stdout
    program = tmp_path / "nova-admission/venv/bin/nova-admission"
    assert subprocess.run([program, "check", "builtin"]).returncode == 0


@pytest.fixture
def stack_extra(cloud, tmp_path):
    """stack_extra(scheme, ...) runs the last phase. As in DevStack, each API has a prefix."""
    (tmp_path / "nova-admission").mkdir()
    (tmp_path / "nova-admission/venv").symlink_to(sys.prefix)
    certificates = Certificates(tmp_path)
    admins = dict.fromkeys(("devstack-admin", "devstack-system-admin"), "admin")

    def run(scheme, listed=("public", "internal"), **variables):
        tls = certificates if scheme == "https" else None
        apis = {"/compute": "compute", "/volume": "block-storage", "/networking": "network"}
        upstreams = {prefix: cloud.backend_urls[kind] for prefix, kind in apis.items()}
        web_server = stack.enter_context(nginx_in_front(upstreams, tmp_path, tls))
        point = stack.enter_context(catalog_endpoints(cloud))
        for interface in listed:
            point(interface, f"{web_server}/compute/v2.1")
        if "ENABLED" in variables:
            for prefix in ("/volume/v3", "/networking"):
                point = stack.enter_context(
                    catalog_endpoints(cloud, apis[prefix.removesuffix("/v3")])
                )
                for interface in listed:
                    point(interface, web_server + prefix)
        port, host = free_port(), web_server.partition("://")[2]
        result = run_phase(
            "extra",
            tmp_path,
            PATH=f"{CACHE}/real-keystone/bin:{clean_environment()['PATH']}",
            HOME=tmp_path,
            OS_CLIENT_CONFIG_FILE=certificates.clouds_yaml(cloud, **admins),
            NOVA_SERVICE_PROTOCOL=scheme,
            NOVA_SERVICE_HOST=host,
            CINDER_SERVICE_PROTOCOL=scheme,
            CINDER_SERVICE_HOST=host,
            Q_PROTOCOL=scheme,
            Q_HOST=host,
            NEUTRON_ENDPOINT_SERVICE_NAME="networking",
            SERVICE_HOST="127.0.0.1",
            SERVICE_LISTEN_ADDRESS="127.0.0.1",
            SERVICE_TIMEOUT=90,
            DEVSTACK_CERT=certificates.server,
            SSL_BUNDLE_FILE=certificates.ca,
            NOVA_ADMISSION_PORT=port,
            **variables,
        )
        return result, f"{scheme}://127.0.0.1:{port}/v2.1"

    with contextlib.ExitStack() as stack:
        yield run


def test_the_stack_ends_with_a_proof_and_keeps_novas_scheme(stack_extra):
    result, proxy = stack_extra("https")
    assert result.returncode == 0, result.stdout
    assert proven(result.stdout) == [proxy]


def test_cinder_and_neutron_get_proxies_that_share_novas_store(stack_extra, tmp_path):
    cinder, neutron = free_port(), free_port()
    result, nova = stack_extra(
        "http",
        ENABLED="nova-admission-cinder nova-admission-neutron",
        NOVA_ADMISSION_POLICIES=ROOT / "examples/cookbook/unique-names.yaml",
        NOVA_ADMISSION_CINDER_PORT=cinder,
        NOVA_ADMISSION_NEUTRON_PORT=neutron,
    )
    assert result.returncode == 0, result.stdout
    others = [f"http://127.0.0.1:{cinder}/v3", f"http://127.0.0.1:{neutron}"]
    assert proven(result.stdout) == [nova, *others]
    stores = re.findall(r"  store (\w+)", result.stdout)
    assert stores == stores[:1] * 3
    assert (tmp_path / "nova-admission/reservations.sqlite").exists()


def test_an_endpoint_that_the_plugin_did_not_move_fails_the_stack(stack_extra, cloud):
    result, _ = stack_extra("http", listed=["public"])
    assert result.returncode == 1
    assert f"ERROR    proof: {cloud.nova_url}/v2.1" in result.stdout


def test_a_dry_run_says_that_it_enforces_nothing(stack_extra):
    result, _ = stack_extra("http", NOVA_ADMISSION_FLAGS="--dry-run")
    assert result.returncode == 0, result.stdout
    assert result.stdout.endswith("enforces nothing.\n")
