"""Run real Ansible against this machine alone."""

import json
import subprocess

from .processes import CACHE, clean_environment, installed

ENVIRONMENT = CACHE / "real-ansible"
KOLLA = ENVIRONMENT / "share/kolla-ansible/ansible"


def run_playbook(playbook, folder, groups, variables, **env):
    """`groups` has each group's hosts, and each host's variables. `folder` gets all files."""
    local = {
        "ansible_connection": "local",
        "ansible_become": False,
        "ansible_python_interpreter": str(ENVIRONMENT / "bin/python"),
        "ansible_pipelining": True,
    }
    inventory = folder / "inventory.json"
    inventory.write_text(
        json.dumps({name: {"hosts": hosts} for name, hosts in groups.items()}, default=str)
    )
    extra = json.dumps(local | variables, default=str)
    return subprocess.run(
        [installed(ENVIRONMENT / "bin/ansible-playbook"), "-i", inventory, "-e", extra, playbook],
        env=clean_environment(
            ANSIBLE_HOME=folder, ANSIBLE_REMOTE_TMP=folder / "tmp", LC_ALL="C.UTF-8", **env
        ),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
