"""Follow docs/going-live.md on the real cloud.

Its `shellsession` blocks need a cloud, and are run here like the `console` blocks of other pages.
Its `sh` blocks need root. In their place, the test starts `serve` with the systemd unit's
variables, and nginx with the example's configuration.
"""

import contextlib
import re
import shutil

from tests.cloud.deploying import ROOT, catalog_endpoints
from tests.cloud.rig.gateways import SECRET, running_gateway
from tests.cloud.rig.processes import CACHE, clean_environment, installed
from tests.cloud.rig.seed import SERVERS
from tests.support.serving import serve
from tests.test_docs import BLOCK, Reader


def unit_variables(etc, logs):
    unit = (ROOT / "examples/deploy/nova-admission.service").read_text()
    unit = unit.replace("/etc/nova-admission", str(etc)).replace("%L/%N", f"{logs}/nova-admission")
    unit = unit.replace("/var/lib/nova-admission", str(logs))
    credentials = dict(re.findall(r"(?m)^LoadCredential=(.+?):(.+)", unit))
    for name, fallback in re.findall(r"(?m)^SetCredential=(.+?):(.+)", unit):
        (etc / name).write_text(fallback)  # the page makes no such file
    unit = re.sub(r"=%d/(.+)", lambda match: f"={credentials[match[1]]}", unit)
    return dict(re.findall(r"(?m)^Environment=(\w+)=(.+)", unit))


def test_the_page_leads_from_nothing_to_enforcing(cloud, tmp_path):
    etc, logs, programs, nginx = (tmp_path / name for name in ("etc", "log", "bin", "nginx"))
    for folder in (etc, logs, programs, nginx):
        folder.mkdir()
    shutil.copy(installed(CACHE / "real-keystone/bin/openstack"), programs)
    here = {
        "/etc/nova-admission": str(etc),
        "/var/log": str(logs),
        "https://keystone.example.com:5000": cloud.keystone_url,
        "--password-prompt": "--password change-me",
        "--flavor m1.small --image debian": "--flavor local.small --image small",
    }
    with contextlib.ExitStack() as stack:
        stack.callback(cloud.openstack, "admin", "user", "delete", "admission")
        stack.enter_context(catalog_endpoints(cloud))
        reader = Reader(tmp_path, stack)
        path = f"{programs}:{reader.environment['PATH']}"
        reader.environment = clean_environment(PATH=path, HOME=tmp_path, **cloud.env)

        for _, language, text in BLOCK.findall((ROOT / "docs/going-live.md").read_text()):
            for theirs, ours in here.items():
                text = text.replace(theirs, ours)
            if text.startswith(f"# {etc}/clouds.yaml"):
                (etc / "clouds.yaml").write_text(text)
            elif "systemctl enable" in text:
                (etc / "secret").write_text(SECRET)  # the one that the rig's gateways send
                service = stack.enter_context(serve(env=unit_variables(etc, logs)))
                here["localhost:8080"] = f"127.0.0.1:{service.port}"
            elif "systemctl reload nginx" in text:
                gateway = running_gateway("nginx", cloud, [service.port] * 2, nginx)
                here["https://compute.example.com:8774"] = stack.enter_context(gateway)
            else:
                reader.follow(language.replace("shellsession", "console"), text)

        assert service.metric("decisions_total", operation="boot", verdict="allowed") == 1
    assert (logs / "reservations.sqlite").exists()
    assert cloud.truth().keys() == SERVERS.keys()
