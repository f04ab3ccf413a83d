"""The files in examples/installers, in front of the real services."""

import contextlib
import json
import re
import shutil
from pathlib import Path

import pytest

from tests.cloud.deploying import Certificates, nginx_in_front, prove, proven
from tests.cloud.rig.admission import serving
from tests.cloud.rig.ansible import KOLLA, run_playbook
from tests.cloud.rig.gateways import SERVICES, program
from tests.cloud.rig.processes import Process, free_port
from tests.cloud.rig.seed import seed_id
from tests.cloud.rig.wire import send
from tests.support.serving import serve, wait_for
from webhook import documents

INSTALLERS = Path(__file__).parents[2] / "examples/installers"
CONTROLLERS = {"ctl1": "127.0.0.1", "ctl2": "127.0.0.2"}
KOLLA_APIS = {"nova": "nova-api", "cinder": "cinder-api", "neutron": "neutron-server"}


def assert_is_guarded(cloud, url):
    def boot(flavor):
        server = {"name": "a", "flavorRef": flavor, "imageRef": seed_id("a", 1), "networks": "none"}
        return cloud.call("member", "POST", "/v2.1/servers", via=url, json={"server": server})

    assert "has no local disks" in boot("50").fault["message"]
    assert boot("10").headers["Location"].startswith(f"{url}/v2.1/servers/")


def render_with_kolla(folder, **variables):
    """The folder of what kolla-ansible's own role writes for the three APIs, with our override."""
    (folder / "config/haproxy-config").mkdir(parents=True)
    for api in KOLLA_APIS.values():
        override = folder / f"config/haproxy-config/{api}.cfg"
        shutil.copy(INSTALLERS / "kolla-ansible/nova-api.cfg", override)
    (folder / "haproxy/services.d").mkdir(parents=True)
    for name in ("roles", "group_vars", "filter_plugins"):
        (folder / name).symlink_to(KOLLA / name)
    # The role's later tasks need a firewall and a collection for it, so only its first is run.
    role = KOLLA / "roles/haproxy-config"
    (tasks,), _ = documents.load(role / "tasks/main.yml")
    (folder / "templates").symlink_to(role / "templates")
    renderings = [
        {
            "hosts": "ctl1",
            "gather_facts": False,
            "vars_files": [str(role / "defaults/main.yml"), f"roles/{name}/defaults/main.yml"],
            "vars": {
                "project_name": name,
                "project_services": f"{{{{ {{'{api}': {name}_services['{api}']}} }}}}",
            },
            "tasks": tasks.data[:1],
        }
        for name, api in KOLLA_APIS.items()
    ]
    facts = {"hostname": "{{ inventory_hostname }}", "lo": {"ipv4": {"address": "{{ address }}"}}}
    pretend = {"ansible.builtin.set_fact": facts | {"cacheable": True}}
    plays = [{"hosts": "all", "gather_facts": False, "tasks": [pretend]}, *renderings]
    (folder / "play.yaml").write_text(json.dumps(plays))
    hosts = {name: {"address": address} for name, address in CONTROLLERS.items()}
    variables |= {"network_interface": "lo", "kolla_same_external_internal_vip": False}
    variables |= {"node_custom_config": folder / "config", "node_config_directory": folder}
    run = run_playbook(
        folder / "play.yaml", folder, dict.fromkeys(KOLLA_APIS.values(), hosts), variables
    )
    assert run.returncode == 0, run.stdout
    return folder / "haproxy/services.d"


def kolla_environment(upstream, *suffixes):
    """The variables of our environment files, in front of this upstream."""
    files = (INSTALLERS / f"kolla-ansible/environment{suffix}" for suffix in ("", *suffixes))
    env = dict(re.findall(r"(?m)^(\w+)=(.*)", "".join(file.read_text() for file in files)))
    return env | {"NOVA_ADMISSION_UPSTREAM": upstream}


def test_kollas_haproxy_sends_both_endpoints_through_the_proxies(cloud, tmp_path):
    env = kolla_environment(cloud.nova_url)
    (tmp_path / "secret").write_text("sesame")
    env["NOVA_ADMISSION_SECRET_FILE"] = str(tmp_path / "secret")  # as the systemd unit does
    with contextlib.ExitStack() as stack:
        proxies, port = [], 0
        for address in CONTROLLERS.values():
            flags = ("--host", address, "--port", port)
            proxies.append(stack.enter_context(serving(cloud, *flags, env=env)))
            port = proxies[0].port
        internal, public = free_port(), free_port()
        others = {"enable_cinder": True}
        for name in ("cinder", "neutron"):  # on the first controller only
            env = kolla_environment(cloud.backend_urls[SERVICES[name][0]], f".{name}")
            proxy = stack.enter_context(serving(cloud, "--host", CONTROLLERS["ctl1"], env=env))
            others[f"nova_admission_{name}_port"] = proxy.port
            others[f"{KOLLA_APIS[name]}_port".replace("-", "_")] = free_port()
        rendered = render_with_kolla(
            tmp_path,
            nova_admission_port=port,
            nova_api_port=internal,
            nova_api_public_port=public,
            kolla_internal_vip_address="127.0.0.3",
            kolla_external_vip_address="127.0.0.4",
            **others,
        )
        (tmp_path / "main.cfg").write_text("defaults\n  retries 3\n  option redispatch\n")
        command = [program("haproxy"), "-db", "-f", tmp_path / "main.cfg", "-f", rendered]
        haproxy = stack.enter_context(Process(command, tmp_path / "haproxy.log"))
        urls = f"http://127.0.0.3:{internal}", f"http://127.0.0.4:{public}"
        haproxy.wait_until(lambda: send(urls[0], "GET", "/").status == 200)
        for url in urls:
            assert_is_guarded(cloud, url)
        assert prove(cloud, *urls).returncode == 0
        for name, port in (("cinder", "cinder_api_port"), ("neutron", "neutron_server_port")):
            proof = prove(cloud, f"--prove={name}", f"http://127.0.0.4:{others[port]}")
            assert proof.returncode == 0, proof.stdout
        assert all(proxy.decisions() for proxy in proxies)

        proxies[0].stop()
        assert_is_guarded(cloud, urls[1])
        wait_for(lambda: "nova_api_back/ctl1 is DOWN" in haproxy.log.read_text())
        down = set(re.findall(r"(\w+)_(?:api|server)\w*/(ctl.) is DOWN", haproxy.log.read_text()))
        assert down <= {("nova", "ctl1"), ("cinder", "ctl2"), ("neutron", "ctl2")}


def helm_values(name):
    (values,), _ = documents.load(INSTALLERS / "openstack-helm" / name)
    return values.data


def test_the_helm_proxy_takes_novas_port_and_is_the_only_way_to_nova():
    values = helm_values("nova-values.yaml")
    (container,) = values["pod"]["extraContainers"]["nova_osapi"]
    env = {each["name"]: each["value"] for each in container["env"]}
    nova = values["conf"]["nova_api_uwsgi"]["uwsgi"]["http-socket"]
    assert nova.startswith("127.0.0.1:")
    assert env["NOVA_ADMISSION_UPSTREAM"] == f"http://{nova}"
    # The chart's Service, its probes and its TLS sidecar all call this port.
    assert env["NOVA_ADMISSION_PORT"] == "8774"
    assert "network" not in values


def test_the_helm_values_for_tls_only_add_the_charts_sidecar_and_its_ca():
    values = helm_values("nova-values-tls.yaml")
    containers, volumes = (
        values["pod"][key]["nova_osapi"] for key in ("extraContainers", "extraVolumes")
    )
    nginx = containers.pop()
    assert nginx["name"] == "nginx-tls"
    assert [each["name"] for each in nginx["volumeMounts"]] == [v["name"] for v in volumes[2:]]
    del volumes[2:]
    assert containers[0]["volumeMounts"].pop()["name"] == "openstack-helm-ca"
    assert values == helm_values("nova-values.yaml")


@pytest.mark.parametrize(("name", "pod"), [("cinder", "cinder_api"), ("neutron", "neutron_server")])
def test_the_helm_values_of_another_api_differ_from_novas_only_in_names_and_ports(name, pod):
    values = helm_values(f"{name}-values.yaml")
    env = values["pod"]["extraContainers"][pod][0]["env"]
    env.remove({"name": "NOVA_ADMISSION_UPSTREAM_SERVICE", "value": name})
    novas = json.dumps(helm_values("nova-values.yaml")).replace("8774", SERVICES[name][1])
    assert values == json.loads(novas.replace("nova_osapi", pod).replace("nova_api", f"{name}_api"))


@pytest.fixture
def helm_sidecar(cloud, tmp_path):
    """`serve` on the container's variables, and the container."""
    (container,) = helm_values("nova-values.yaml")["pod"]["extraContainers"]["nova_osapi"]
    env = {
        each["name"]: each["value"].replace("/etc/nova-admission", str(tmp_path))
        for each in container["env"]
    }
    for name in ("policies", "secrets"):
        (tmp_path / name).mkdir()
    (tmp_path / "secrets/secret").write_text("sesame")
    (tmp_path / "secrets/database").write_text(f"sqlite:///{tmp_path}/reservations.sqlite")
    (tmp_path / "policies/config.yaml").write_text(
        "{apiVersion: nova-admission/v2, kind: Config, policy: local-disks, mode: deny}"
    )
    shutil.copy(cloud.clouds_yaml, tmp_path / "secrets/clouds.yaml")
    here = ("--host", "127.0.0.1", "--upstream", cloud.nova_url, "--os-cloud", "service")
    with serve(*here, env=env) as sidecar:
        yield sidecar, container


def test_the_helm_sidecar_guards_nova_and_passes_its_probes_and_the_charts(cloud, helm_sidecar):
    sidecar, container = helm_sidecar
    ours = [container[probe]["httpGet"]["path"] for probe in ("readinessProbe", "livenessProbe")]
    for path in (*ours, "/"):
        assert sidecar.call("GET", path).status == 200
    assert_is_guarded(cloud, sidecar.url)
    assert prove(cloud, sidecar.url).returncode == 0


def test_the_helm_sidecar_guards_nova_behind_a_tls_sidecar(cloud, helm_sidecar, tmp_path):
    certificates = Certificates(tmp_path)
    with nginx_in_front({"": helm_sidecar[0].url}, tmp_path, certificates) as url:
        proof = prove(cloud, url, OS_CLIENT_CONFIG_FILE=certificates.clouds_yaml(cloud))
    assert proven(proof.stdout) == [url]
