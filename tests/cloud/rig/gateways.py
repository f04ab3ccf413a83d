"""Run the files in examples/gateways, with nothing changed but addresses, paths and the secret.

The lines for Cinder and Neutron are turned on as the files' comments say.
"""

import configparser
import contextlib
import os
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import webhook.nova_filter

from .envoy_model import running_envoy_model
from .processes import CACHE, Process, free_port, installed
from .wire import send

EXAMPLES = Path(__file__).parents[3] / "examples/gateways"
SECRET = "7c1e0d5a9b-for-tests-only"
# By service, its type in the catalog and the port that the examples give it.
SERVICES = {
    "nova": ("compute", "8774"),
    "cinder": ("block-storage", "8776"),
    "neutron": ("network", "9696"),
}

# What a distribution's own nginx.conf does, for any user and within one folder.
NGINX_MAIN = """
daemon off;
master_process off;
pid nginx.pid;
events {}
http {
    access_log off;
    client_body_temp_path body;
    proxy_temp_path proxy;
    fastcgi_temp_path fastcgi;
    uwsgi_temp_path uwsgi;
    scgi_temp_path scgi;
    include nginx.conf;
}
"""


@contextlib.contextmanager
def running_gateway(name, cloud, webhook_ports, folder, nova_port=None, examples=EXAMPLES):
    """Yield the URL of Nova through the gateway `name`, which is set up for Nova alone."""
    backends = {"nova": f"http://127.0.0.1:{nova_port}" if nova_port else cloud.nova_url}
    with _running(name, cloud, webhook_ports, folder, backends, examples) as urls:
        yield urls["nova"]


def guarding_all(name, cloud, webhook_ports, folder):
    """Like `running_gateway`, but it yields a URL for each of SERVICES, with its mount point."""
    backends = {service: cloud.backend_urls[kind] for service, (kind, _) in SERVICES.items()}
    return _running(name, cloud, webhook_ports, folder, backends, EXAMPLES)


@contextlib.contextmanager
def _running(name, cloud, webhook_ports, folder, backends, examples):
    first, second, *more = webhook_ports
    ports, urls = {"8079": free_port(), "8080": first, "8081": second}, {}
    for service, backend in backends.items():
        port, backend = SERVICES[service][1], urlsplit(backend)
        ports |= {port: free_port(), f"2{port}": backend.port}
        urls[service] = f"http://127.0.0.1:{ports[port]}{backend.path}"
    _copy_examples(examples, folder, ports, backends)
    with (folder / "haproxy.cfg").open("a") as config:  # which ends with the list of replicas
        config.writelines(f"    server at-{each} 127.0.0.1:{each}\n" for each in more)
    if name == "paste-filter":
        yield {service: _serve_paste_filter(cloud, folder, service) for service in backends}
    elif name == "envoy-model":
        with running_envoy_model(folder / "envoy.yaml"):
            yield urls
    else:
        homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), folder)
        env = {"ADMISSION_SECRET": SECRET, **homes}
        with Process(_command(name, folder), folder / "gateway.log", env=env) as process:
            # Traefik listens, and answers 404, before it has read its routes.
            process.wait_until(lambda: send(urls["nova"], "GET", "/v2.1").status != 404)
            yield urls


def _copy_examples(examples, folder, ports, services):
    for example in examples.iterdir():
        text = re.sub(rf"\b({'|'.join(ports)})\b", lambda m: str(ports[m[1]]), example.read_text())
        text = re.sub(f"#({'|'.join(services)}) ", "", text)
        text = re.sub(r"/etc/[a-z-]+/", f"{folder}/", text)
        (folder / example.name).write_text(text.replace("THE-SHARED-SECRET", SECRET))
    (folder / "admission-secret").write_text(f"{SECRET}\n")
    (folder / "nginx-secret.conf").write_text(f'proxy_set_header X-Admission-Secret "{SECRET}";\n')
    (folder / "nginx-main.conf").write_text(NGINX_MAIN)


def program(name):
    ours = [str(CACHE / folder) for folder in ("real-gateways/bin", "real-prometheus/usr/bin")]
    path = os.pathsep.join([*ours, os.environ["PATH"], "/usr/sbin"])
    return installed(shutil.which(name, path=path) or name)


def _command(name, folder):
    arguments = {
        "nginx": ["-p", folder, "-c", folder / "nginx-main.conf", "-e", "stderr"],
        "haproxy": ["-db", "-f", folder / "haproxy.cfg"],
        "traefik": ["--configFile", folder / "traefik.yaml"],
        "caddy": ["run", "--config", folder / "Caddyfile"],
    }
    return [program(name), *arguments[name]]


def _serve_paste_filter(cloud, folder, service):
    shutil.copy(webhook.nova_filter.__file__, folder)  # alone, as an operator would
    paste = configparser.ConfigParser(interpolation=None)
    paste.read(folder / ("api-paste.ini" if service == "nova" else f"{service}-api-paste.ini"))
    sections = {name: dict(paste[name]) for name in paste.sections()}
    return cloud.serve_pipeline(sections, folder, SERVICES[service][0])
