"""Run the files in examples/gateways, with nothing changed but addresses, paths and the secret."""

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
def running_gateway(name, cloud, webhook_ports, folder, nova_port=None):
    """Yield the URL at which clients reach Nova through the gateway `name`."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    nova_port = nova_port or urlsplit(cloud.nova_url).port
    first, second, *more = webhook_ports
    ports = {"8774": port, "8079": free_port(), "8080": first, "8081": second, "28774": nova_port}
    _copy_examples(folder, ports)
    with (folder / "haproxy.cfg").open("a") as config:  # which ends with the list of replicas
        config.writelines(f"    server at-{each} 127.0.0.1:{each}\n" for each in more)
    if name == "paste-filter":
        yield _serve_paste_filter(cloud, folder)
    elif name == "envoy-model":
        with running_envoy_model(folder / "envoy.yaml"):
            yield url
    else:
        homes = dict.fromkeys(("HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), folder)
        env = {"ADMISSION_SECRET": SECRET, **homes}
        with Process(_command(name, folder), folder / "gateway.log", env=env) as process:
            # Traefik listens, and answers 404, before it has read its routes.
            process.wait_until(lambda: send(url, "GET", "/v2.1").status != 404)
            yield url


def _copy_examples(folder, ports):
    for example in EXAMPLES.iterdir():
        text = re.sub(rf"\b({'|'.join(ports)})\b", lambda m: str(ports[m[1]]), example.read_text())
        text = re.sub(r"/etc/[a-z-]+/", f"{folder}/", text)
        (folder / example.name).write_text(text.replace("THE-SHARED-SECRET", SECRET))
    (folder / "admission-secret").write_text(f"{SECRET}\n")
    (folder / "nginx-secret.conf").write_text(f'proxy_set_header X-Admission-Secret "{SECRET}";\n')
    (folder / "nginx-main.conf").write_text(NGINX_MAIN)


def program(name):
    path = os.pathsep.join([str(CACHE / "real-gateways/bin"), os.environ["PATH"], "/usr/sbin"])
    return installed(shutil.which(name, path=path) or name)


def _command(name, folder):
    arguments = {
        "nginx": ["-p", folder, "-c", folder / "nginx-main.conf", "-e", "stderr"],
        "haproxy": ["-db", "-f", folder / "haproxy.cfg"],
        "traefik": ["--configFile", folder / "traefik.yaml"],
        "caddy": ["run", "--config", folder / "Caddyfile"],
    }
    return [program(name), *arguments[name]]


def _serve_paste_filter(cloud, folder):
    shutil.copy(webhook.nova_filter.__file__, folder)  # alone, as an operator would
    paste = configparser.ConfigParser(interpolation=None)
    paste.read(folder / "api-paste.ini")
    return cloud.serve_pipeline({name: dict(paste[name]) for name in paste.sections()}, folder)
