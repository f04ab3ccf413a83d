"""The projects and users in Keystone. Each account is also a cloud in clouds.yaml."""

from typing import NamedTuple

REGION = "RegionOne"
PASSWORD = "for-tests-only"
SELF_SERVICE_ROLE = "flavor-creator"

PROJECTS = {
    "demo": "6f70656e737461636b20342065766572",
    "other": "0000000000000000000000000000000b",
    "operators": "0000000000000000000000000000000c",
    "service": "0000000000000000000000000000000d",
}
PROJECT = PROJECTS["demo"]  # owns all that is seeded, unless the seed says otherwise
PROJECT_DETAILS = {
    "demo": {"tags": ["zone:east", "team:web"], "cost_center": "1234"},
    "other": {"tags": ["on-hold"]},
}


class Account(NamedTuple):
    project: str
    roles: tuple[str, ...]  # Keystone adds those that they imply


ACCOUNTS = {
    "admin": Account("demo", ("admin",)),
    "member": Account("demo", ("member",)),
    "reader": Account("demo", ("reader",)),
    "creator": Account("demo", ("member", SELF_SERVICE_ROLE)),
    "other": Account("other", ("member",)),
    "other-creator": Account("other", ("member", SELF_SERVICE_ROLE)),
    "operator": Account("operators", ("admin",)),
    "service": Account("service", ("admin", "service")),
}

# Overrides of Nova's policy, for Cloud.set_policy.
SELF_SERVICE = {
    f"os_compute_api:{rule}": f"role:admin or role:{SELF_SERVICE_ROLE}"
    for rule in (
        "os-flavor-manage:create",
        "os-flavor-manage:update",
        "os-flavor-manage:delete",
        "os-flavor-extra-specs:create",
        "os-flavor-extra-specs:update",
        "os-flavor-extra-specs:delete",
    )
}
HIDDEN_EXTRA_SPECS = {
    f"os_compute_api:{rule}": "role:admin"
    for rule in (
        "os-flavor-extra-specs:index",
        "os-flavor-extra-specs:show",
        "servers:show:flavor-extra-specs",
    )
}
