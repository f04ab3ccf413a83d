"""The catalog against the installed Nova's own route table and its controllers' actions.

When a new Nova fails this, read what the new call does. Then give it an operation in
webhook/services/nova/, with an Effect if it changes a server.
"""

import json
import re
import subprocess
from typing import NamedTuple

import pytest

from tests.cloud.rig.processes import CACHE, clean_environment, installed
from webhook.calls import catalog
from webhook.calls.routes import route
from webhook.model import Call
from webhook.services.nova.other import HOST_POWER, NOVA_COLLECTIONS
from webhook.services.nova.states import SERVER_COLLECTIONS

PRINT_ROUTES = """
import json
import nova.conf, nova.objects, nova.rpc
from oslo_messaging import conffixture

nova.objects.register_all()
nova.conf.CONF([], default_config_files=[])
conffixture.ConfFixture(nova.conf.CONF).transport_url = "fake:/"
nova.rpc.init(nova.conf.CONF)
from nova.api.openstack.compute.routes import ROUTE_LIST

print(json.dumps([
    [method, path, action, handler]
    for path, methods in ROUTE_LIST if isinstance(methods, dict)  # the rest are redirects
    for method, (controller, handler) in methods.items()
    for action in (controller().wsgi_actions if handler == "action" else [""])
]))
"""
UNNAMED = {"other", "server-other"}
READ_ONLY_COLLECTIONS = {"", "versions", "extensions", "limits"}
READ_ONLY_UNDER_A_SERVER = {"topology", "ips", "diagnostics"}
READ_HANDLERS = {
    *("index", "detail", "show", "defaults", "search", "servers"),
    *("capacities", "info", "statistics", "uptime"),
}


class NovaRoute(NamedTuple):
    method: str
    path: str  # with `*` for each id
    action: str
    handler: str

    @property
    def segments(self):
        return self.path.replace("os-volumes_boot", "servers").split("/")  # one controller

    def target(self):
        found = route(Call(self.method, f"/v2.1/{self.path.replace('*', 'x')}", {}))
        return catalog.select(found.actions, "" if "" in found.actions else self.action)


@pytest.fixture(scope="module")
def routes():
    printed = subprocess.check_output(
        [installed(CACHE / "real-nova/bin/python"), "-W", "ignore", "-c", PRINT_ROUTES],
        env=clean_environment(OS_NOVA_DISABLE_EVENTLET_PATCHING="true"),
    )
    return [
        NovaRoute(method, re.sub(r"\{.*?\}", "*", path[1:]), action, handler)
        for method, path, action, handler in json.loads(printed)
    ]


@pytest.fixture(scope="module")
def writes(routes):
    found = [each for each in routes if each.method != "GET" or each.handler in HOST_POWER]
    assert {"resize", "addTenantAccess", "add_host"} <= {each.action for each in found}
    return found


def test_each_write_has_a_name(writes):
    names = {each: each.target() and each.target().operation.name for each in writes}
    assert [each for each, name in names.items() if not name or name in UNNAMED] == []


def test_the_catalog_declares_no_endpoint_that_nova_lacks(writes):
    reached = {each.target().endpoint for each in writes if each.target()}
    declared = [
        endpoint
        for operation in catalog.CATALOG
        if operation.service == "nova" and operation.name not in UNNAMED
        for endpoint in operation.endpoints
    ]
    assert [(e.method, e.path, e.action) for e in declared if e not in reached] == []


def test_the_collections_are_novas(routes):
    first = {each.segments[0] for each in routes}
    assert first - {"servers", "flavors"} - READ_ONLY_COLLECTIONS == NOVA_COLLECTIONS
    on_servers = [each.segments[2:] for each in routes if each.segments[:2] == ["servers", "*"]]
    below = {segments[0] for segments in on_servers if segments}
    assert below - {"action", "metadata"} - READ_ONLY_UNDER_A_SERVER == SERVER_COLLECTIONS


def test_each_get_is_a_known_read_or_is_judged(routes):
    """A GET is not judged, so a new one that acts, as those of os-hosts do, must be noticed."""
    assert {each.handler for each in routes if each.method == "GET"} == {
        *READ_HANDLERS,
        *HOST_POWER,
    }
