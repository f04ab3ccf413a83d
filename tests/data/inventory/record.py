"""Save a few things of a cloud in every form that the client, openstacksdk and the APIs print.

Run it with the Python that has the `openstack` client:

    python record.py CLOUD FOLDER LIST=ID,ID...

Each form goes to FOLDER/LIST/FORM. Listings are cut down to the given ids, and the forms that show
one thing show the first. tests/cloud/test_inventory_files.py runs this on the test cloud.
"""

import contextlib
import io
import json
import sys
from pathlib import Path

import openstack
import yaml
from openstackclient.shell import OpenStackShell

# By inventory list: the client's noun, the SDK's service and listing call, and the API's path.
SOURCES = {
    "flavors": ("flavor", "compute", "flavors", "flavors"),
    "servers": ("server", "compute", "servers", "servers"),
    "images": ("image", "image", "images", "images"),
    "volumes": ("volume", "block_storage", "volumes", "volumes"),
    "snapshots": ("volume snapshot", "block_storage", "snapshots", "snapshots"),
    "volume_types": ("volume type", "block_storage", "types", "types"),
    "projects": ("project", "identity", "projects", "projects"),
    "networks": ("network", "network", "networks", "networks"),
    "ports": ("port", "network", "ports", "ports"),
    "security_groups": ("security group", "network", "security_groups", "security-groups"),
    "server_groups": ("server group", "compute", "server_groups", "os-server-groups"),
}
ANSIBLE_KEYS = {"snapshots": "volume_snapshots"}
HAVE_A_BRIEF_LISTING = ("flavors", "servers", "volumes", "snapshots")


def client(cloud, *arguments):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        status = OpenStackShell().run(["--os-cloud", cloud, *arguments])
    if status:
        sys.exit(f"openstack {' '.join(arguments)} failed")
    return output.getvalue()


def only(ids, items):
    return [item for item in items if item.get("id", item.get("ID")) in ids]


def client_forms(cloud, name, ids):
    noun = SOURCES[name][0].split()
    listing = [*noun, "list", *(["--all"] if name == "flavors" else [])]
    # The client lists security groups in one way only.
    long = [] if name == "security_groups" else ["--long"]
    commands = {"client-list": listing, "client-list-long": [*listing, *long]}
    commands["client-show"] = [*noun, "show", ids[0]]
    for form, command in commands.items():
        data = json.loads(client(cloud, *command, "-f", "json"))
        yield f"{form}.json", only(ids, data) if isinstance(data, list) else data
    yield "client-show.yaml", client(cloud, *commands["client-show"], "-f", "yaml")
    rows = yaml.safe_load(client(cloud, *commands["client-list-long"], "-f", "yaml"))
    yield "client-list-long.yaml", yaml.safe_dump(only(ids, rows))


def sdk_forms(service, name, ids):
    query = {"is_public": None} if name == "flavors" else {}
    things = [thing for thing in getattr(service, SOURCES[name][2])(**query) if thing.id in ids]
    yield "sdk.json", [thing.to_dict() for thing in things]
    # As the modules of Ansible's openstack.cloud collection return them.
    printed = [thing.to_dict(computed=False) for thing in things]
    yield "ansible.json", {"changed": False, ANSIBLE_KEYS.get(name, name): printed}
    yield "sdk-original-names.json", [thing.to_dict(original_names=True) for thing in things[:1]]
    if name in HAVE_A_BRIEF_LISTING:
        things = getattr(service, SOURCES[name][2])(details=False, **query)
        yield "sdk-brief.json", [thing.to_dict() for thing in things if thing.id == ids[0]]


def api_forms(service, name, ids):
    path = SOURCES[name][3]
    version = {"microversion": "2.96"} if SOURCES[name][1] == "compute" else {}
    query = "?is_public=None" if name == "flavors" else ""
    listings = {"api-list.json": path}
    if name in HAVE_A_BRIEF_LISTING:
        listings = {"api-brief.json": path, "api-list.json": f"{path}/detail"}
    for form, target in listings.items():
        answer = service.get(target + query, **version).json()
        yield form, answer | {name: only(ids, answer[name])}
    yield "api-show.json", service.get(f"{path}/{ids[0]}", **version).json()


def main(cloud, folder, *wanted):
    connection = openstack.connect(cloud=cloud)
    for name, listed in (each.split("=") for each in wanted):
        ids, service = listed.split(","), getattr(connection, SOURCES[name][1])
        Path(folder, name).mkdir(parents=True, exist_ok=True)
        for form, data in (
            *api_forms(service, name, ids),
            *sdk_forms(service, name, ids),
            *client_forms(cloud, name, ids),
        ):
            text = data if isinstance(data, str) else json.dumps(data) + "\n"
            Path(folder, name, form).write_text(text)


if __name__ == "__main__":
    main(*sys.argv[1:])
