"""Record the samples in this folder with the real Nova and the real `openstack` client.

    python -m tests.data.audit.traffic.record      (after tests/cloud/setup.sh)

Error texts, tracebacks, local paths and token hashes are then taken out.
"""

import json
import re
import tempfile
from pathlib import Path

from tests.cloud.rig import accounts
from tests.cloud.rig.cloud import running_cloud

HERE = Path(__file__).parent
IMAGE = "aaaaaaaa-0000-4000-8000-000000000001"
VOLUME = "bbbbbbbb-0000-4000-8000-000000000001"
SERVER = "dddddddd-0000-4000-8000-000000000001"
FROM_IMAGE = ("--image", IMAGE, "--nic", "none")

COMMANDS = [
    ("member", "server", "create", "--flavor", "10", *FROM_IMAGE, "--password", "hunter2", "plain"),
    ("member", "server", "create", "--flavor", "51", *FROM_IMAGE, 'it\'s "naïve"'),
    ("member", "server", "create", "--flavor", "51", "--volume", VOLUME, "--nic", "none", "rooted"),
    ("member", "server", "resize", "--flavor", "51", SERVER),
    ("admin", "flavor", "create", "--ram", "512", "--property", "resources:VPCU=2", "typo"),
]
KEPT_IN_CLIENT = re.compile(r"REQ: |RESP: |\{\"token\"|\w+ call to |END return|Making auth")
KEPT_IN_NOVA = re.compile(r"Action: '|Calling method '|\" status: \d")


def calls(cloud, via):
    """What the client cannot do: a body over several lines, and calls that Nova refuses."""
    boot = {"name": "by-curl", "flavorRef": "51", "imageRef": IMAGE, "networks": "none"}
    pretty = json.dumps({"server": boot}, indent=2).encode()
    json_type = {"Content-Type": "application/json"}
    cloud.call("member", "POST", "/v2.1/servers", via=via, body=pretty, headers=json_type)
    flavor = {"flavor": {"name": "mine", "ram": 512, "vcpus": 1, "disk": 1}}
    cloud.call("member", "POST", "/v2.1/flavors", via=via, json=flavor)
    cloud.call("admin", "DELETE", "/v2.1/flavors/12", via=via)


def scrubbed(text):
    text = re.sub(r"/[^\s\"']*/site-packages/", "", text)
    text = re.sub(r"\{SHA256\}[0-9a-f]{64}", "{SHA256}" + "0" * 64, text)
    return re.sub(r'"hostname": "[^"]*"', '"hostname": "controller"', text)


def entries(path, start):
    """A log's entries, each with the lines that continue it."""
    return re.split(rf"(?m)^(?={start})", path.read_text(encoding="utf-8"))


def main():
    with tempfile.TemporaryDirectory() as folder, running_cloud(Path(folder)) as cloud:
        text_log, json_log = Path(folder, "api.log"), Path(folder, "api.jsonl")
        section = {
            "paste.filter_factory": "nova_logging:filter_factory",
            "text_log": str(text_log),
            "json_log": str(json_log),
        }
        via = cloud.serve_pipeline("logs authtoken keystonecontext", {"filter:logs": section}, HERE)
        client = []
        for who, *command in COMMANDS:
            done = cloud.openstack(who, "--debug", *command, via=via)
            assert done.returncode == 0, done.stderr
            client += filter(KEPT_IN_CLIENT.match, done.stderr.splitlines(keepends=True))
        calls(cloud, via)
        samples = {
            "openstack-debug.log": client,
            "nova-api.log": filter(KEPT_IN_NOVA.search, entries(text_log, r"\d{4}-\d\d-\d\d ")),
            "nova-api-json.log": [
                entry
                for entry in entries(json_log, r"\{")
                if entry and re.search(r"Action: '|\"(POST|DELETE) ", json.loads(entry)["message"])
            ],
        }
        for name, lines in samples.items():
            text = scrubbed("".join(lines))
            assert accounts.PASSWORD not in text
            (HERE / name).write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main()
