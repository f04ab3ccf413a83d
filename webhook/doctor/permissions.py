"""The permissions that each kind of lookup needs of the service account, and their check."""

import shlex
from collections.abc import AsyncIterator, Collection
from typing import NamedTuple

from webhook.doctor import probes
from webhook.doctor.finding import Finding, Level
from webhook.doctor.needs import Needers
from webhook.doctor.probes import Probe, may_get, may_get_listed, may_get_of_server
from webhook.doctor.session import NO_SUCH_ID, Session
from webhook.model.resources import Kind
from webhook.resources.address_group import ADDRESS_GROUPS
from webhook.resources.base.cloud import SERVER_LISTS, CloudError
from webhook.resources.flavor import FLAVOR, FLAVOR_ID, FLAVOR_NAME
from webhook.resources.floating_ip import FLOATING_IPS
from webhook.resources.host import HOST, HOSTS
from webhook.resources.image import ANY_IMAGE, IMAGE
from webhook.resources.key_pair import KEY_PAIR
from webhook.resources.network import NETWORKS
from webhook.resources.port import SERVER_PORTS
from webhook.resources.project import ANCESTORS, PROJECT
from webhook.resources.resize_origin import RESIZE_ORIGIN
from webhook.resources.root_volume import ROOT_VOLUME
from webhook.resources.security_group import RULES, SECURITY_GROUPS
from webhook.resources.security_group_rule import DEFAULT_RULES
from webhook.resources.server import SERVER, SERVER_ATTRIBUTES
from webhook.resources.server_group import GROUP_MEMBERS, SERVER_GROUP
from webhook.resources.server_name import SERVER_NAME
from webhook.resources.usage import FLAVOR_USE, USAGE, USER_USAGE
from webhook.resources.volume import ANY_VOLUME, VOLUME
from webhook.resources.volume_type import ANY_VOLUME_TYPE, ENCRYPTION
from webhook.services.registry import DEFAULT_SERVICE, SERVICES


class Permission(NamedTuple):
    service: str  # its type in the catalog
    rules: tuple[str, ...]  # of that service's policy; with none, it is the admin role itself
    probe: Probe
    lookups: tuple[Kind, ...]  # those that need it
    purpose: str  # completes "The account may not ..."
    fields: tuple[str, ...] = ()  # if given, only variables with these names need it
    worst: Level = "error"


def _nova(*rules: str) -> tuple[str, tuple[str, ...]]:
    return "compute", tuple(f"os_compute_api:{rule}" for rule in rules)


_LISTS = (USAGE, USER_USAGE, SERVER_NAME)
_SPECS = ("extra_specs", "resources", "local_disks")
_GROUPS = (SERVER_GROUP, GROUP_MEMBERS)
_SEARCHES = (SERVER_PORTS, NETWORKS, SECURITY_GROUPS, RULES, DEFAULT_RULES, ADDRESS_GROUPS,
             FLOATING_IPS)  # fmt: skip

PERMISSIONS = (
    Permission("identity", ("identity:get_project",), may_get("identity", "projects", NO_SUCH_ID),
               (PROJECT, ANCESTORS), "read other projects"),
    Permission("compute", ("context_is_admin",), probes.is_admin_to_nova,
               (SERVER_ATTRIBUTES, ROOT_VOLUME, FLAVOR_USE, FLAVOR_NAME, FLAVOR_ID, *_GROUPS),
               "see other projects' servers, groups and private flavors"),
    Permission(*_nova("os-flavor-extra-specs:index"),
               may_get("compute", "flavors", NO_SUCH_ID, "os-extra_specs"),
               (FLAVOR,), "read a flavor's extra specs", _SPECS),
    Permission(*_nova("servers:show"), may_get_of_server(),
               (SERVER_ATTRIBUTES, ROOT_VOLUME, RESIZE_ORIGIN, *_LISTS), "read a server"),
    Permission(*_nova("servers:show:flavor-extra-specs"), probes.sees_server_extra_specs,
               (SERVER, USAGE, USER_USAGE), "see the extra specs of a server's flavor", _SPECS),
    Permission(*_nova("os-extended-server-attributes"), probes.sees_server_attributes,
               (HOST, ROOT_VOLUME), "see a server's host and root device"),
    Permission(*_nova("os-volumes-attachments:index"), may_get_of_server("os-volume_attachments"),
               (ROOT_VOLUME,), "list a server's volumes"),
    Permission(*_nova("os-services:list"), may_get("compute", "os-services", binary="nova-compute"),
               (HOST, HOSTS, FLAVOR_USE, *_LISTS), "list the hosts, and tell that a cell is down"),
    Permission(*_nova("os-aggregates:index"), may_get("compute", "os-aggregates"),
               (HOSTS,), "list the zones that Nova may choose from"),
    Permission(*_nova("servers:index", "servers:index:get_all_tenants"),
               may_get(SERVER_LISTS, "servers", all_tenants="1", limit="1"),
               (FLAVOR_USE, *_LISTS), "list every project's servers"),
    Permission(*_nova("servers:detail", "servers:detail:get_all_tenants"),
               may_get(SERVER_LISTS, "servers", "detail", all_tenants="1", limit="1"),
               _LISTS, "list the details of every project's servers"),
    Permission(*_nova("servers:allow_all_filters"), probes.may_use_all_filters, _LISTS,
               "filter servers by project, so each lookup pages through the whole cloud"),
    Permission(*_nova("limits", "limits:other_project"),
               may_get(SERVER_LISTS, "limits", tenant_id=NO_SUCH_ID), (USAGE, USER_USAGE),
               "read a project's count of servers, so lookups in a large project are slow",
               worst="warning"),
    Permission(*_nova("os-keypairs:index"), may_get("compute", "os-keypairs", user_id=NO_SUCH_ID),
               (KEY_PAIR,), "list the key pairs of a user who may not list them", worst="warning"),
    Permission(*_nova("os-server-groups:show"),
               may_get_listed("compute", "os-server-groups", "server_groups", all_projects="1"),
               _GROUPS, "read a server group"),
    Permission(*_nova("os-migrations:index"),
               may_get("compute", "os-migrations", instance_uuid=NO_SUCH_ID),
               (RESIZE_ORIGIN,), "tell where a revert takes a server, so reverts get 503"),
    Permission("compute", (), probes.has_admin_role, (RESIZE_ORIGIN,),
               "tell which flavor a revert restores, so reverts get 503", worst="warning"),
    Permission("placement", ("placement:allocations:list",),
               may_get("placement", "allocations", NO_SUCH_ID), (RESIZE_ORIGIN,),
               "read what a resized server held before", worst="warning"),
    Permission("image", ("get_image",), may_get_listed("image", "images", "images"),
               (IMAGE, ANY_IMAGE), "read an image", ("image",)),
    Permission("image", (), probes.has_admin_role, (IMAGE, ANY_IMAGE),
               "be sure to see other projects' images and protected properties", ("image",),
               "warning"),
    Permission("block-storage", ("context_is_admin", "volume:get"), probes.sees_others_volumes,
               (ANY_VOLUME, ROOT_VOLUME), "read other projects' volumes"),
    Permission("block-storage", ("volume_extension:volume_image_metadata:show",),
               probes.sees_volume_images, (VOLUME, ANY_VOLUME, ROOT_VOLUME),
               "see a volume's image, which then looks absent", ("image",)),
    Permission("block-storage", ("volume_extension:volume_type_encryption:get",),
               may_get_listed("block-storage", "types", "volume_types", "encryption"),
               (ENCRYPTION,), "tell whether a volume type is encrypted"),
    Permission("block-storage", (), probes.has_admin_role, (ANY_VOLUME_TYPE,),
               "see private volume types"),
    Permission("network", (), probes.has_admin_role, _SEARCHES,
               "list other projects' ports, networks and security groups"),
    Permission("network", ("context_is_admin", "get_port"), probes.sees_others_ports, _SEARCHES,
               "list other projects' ports, which then look absent"),
)  # fmt: skip


async def check_permissions(
    session: Session, rules: Needers, guarded: Collection[str]
) -> AsyncIterator[Finding]:
    """`guarded` names the services whose calls are known to come to the webhook."""
    granted, untried = 0, list[str]()
    for permission in PERMISSIONS:
        needers = rules.looking_up(permission.lookups, permission.fields)
        if not (needers and {"compute", permission.service} <= session.working):
            continue
        try:
            is_granted = await permission.probe(session)
        except CloudError as error:  # the service is up, so this one read may just be slow
            message = f"{' and '.join(permission.rules)} could not be tried: {error}."
            fix = "The service's own log says why it failed. Then run this again:"
            yield Finding(
                "permissions", "warning", message, "unreachable", fix, "nova-admission doctor"
            )
            continue
        if is_granted is None:
            untried += permission.rules[-1:]
        elif is_granted:
            granted += 1
        else:
            yield _lacking(session, permission, needers.level(permission.worst), needers)
    for name, service in SERVICES.items():
        needers = rules.judging(name)
        is_used = any(each.service == service.catalog_type for each in session.grant.catalog)
        if service.backs_servers and is_used and needers and not session.grant.is_admin:
            purpose = f"tell which servers a call to {service.title} affects"
            is_certain = name in guarded or needers.where(
                lambda rule: DEFAULT_SERVICE.name not in rule.services
            )
            level = needers.level("error" if is_certain else "warning")
            role = Permission(service.catalog_type, (), probes.has_admin_role, (), purpose)
            yield _lacking(session, role, level, needers)
    if granted:
        yield Finding("permissions", "ok", f"The account passed {granted} checks of permissions.")
    if untried:
        message = f"The account is shown nothing to try these on: {', '.join(untried)}."
        yield Finding("permissions", "note", message)


def _lacking(session: Session, permission: Permission, level: Level, needers: Needers) -> Finding:
    title, rules = session.title(permission.service), permission.rules
    what = f"{title}'s {' and '.join(rules)}" if rules else "the admin role"
    message = f"The account may not {permission.purpose}. That takes {what}. Needed by {needers}."
    if not session.grant.is_admin:
        fix = (
            f"Allow it in {title}'s policy, or as an admin, run:" if rules else "As an admin, run:"
        )
        command = session.role_command("admin")
        return Finding("permissions", level, message, "no-admin-role", fix, command)
    # The default policies allow an admin all of these, so the policy file has a line for it.
    names = "|".join(rules)
    edit = rf'/^"?({names})"?:/ s/(["\x27]?)\s*$/ or user_id:{session.grant.user_id}\1/'
    command = shlex.join(["sed", "-i", "-E", edit, f"/etc/{title.lower()}/policy.yaml"])
    fix = f"{title}'s policy overrides the default. To add the account, run this on each API host:"
    return Finding("permissions", level, message, "no-permission", fix, command)
