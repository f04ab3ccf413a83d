"""The catalog against the installed Cinder's own route table and its controllers' actions.

When a new Cinder fails this, read what the new call does. Then give it an operation in
webhook/services/cinder/, which says what it changes in a volume.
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
from webhook.services.cinder.paths import LATEST_MICROVERSION

PRINT_ROUTES = """
import json
from oslo_config import cfg
from oslo_messaging import conffixture
from unittest import mock
from cinder import objects

objects.register_all()
from cinder import rpc
from cinder.api.openstack import api_version_request
from cinder.api.v3 import router

cfg.CONF([], default_config_files=[])
conffixture.ConfFixture(cfg.CONF).transport_url = "fake:/"
rpc.init(cfg.CONF)
with mock.patch("cinder.db.api.dispose_engine"), mock.patch("cinder.rpc.RPCAPI.__init__") as init:
    init.return_value = None  # both would read a database
    table = router.APIRouter().map.matchlist

routes = []
for each in table:
    resource, handler = each.defaults.get("controller"), each.defaults.get("action")
    if not (each.conditions and resource):
        continue
    is_served = handler in resource.wsgi_actions or hasattr(resource.controller, handler)
    actions = resource.wsgi_actions if handler == "action" else [""] * is_served
    routes += [[each.conditions["method"][0], each.routepath, key, handler] for key in actions]
print(json.dumps([api_version_request.max_api_version().get_string(), routes]))
"""
GETS_THAT_WRITE = {"associate", "disassociate", "disassociate_all"}
READ_HANDLERS = {
    *("index", "detail", "show", "summary", "defaults"),
    *("associations", "export_record", "get_pools"),
}
PROJECT = "6f70656e737461636b20342065766572"


class CinderRoute(NamedTuple):
    method: str
    path: str  # an example, with or without a project and `.json`
    action: str
    handler: str

    def target(self):
        found = route(Call(self.method, f"/v3{self.path}", {}, service="cinder"))
        return catalog.select(found.actions, "" if "" in found.actions else self.action)


def example(pattern):
    path = re.sub(r"\{project_id.*?\}", PROJECT, pattern).replace(":(format)", "json")
    return re.sub(r":\(?\w+\)?|\{\w+\}", "x", path)


@pytest.fixture(scope="module")
def printed():
    return json.loads(
        subprocess.check_output(
            [installed(CACHE / "real-storage/bin/python"), "-W", "ignore", "-c", PRINT_ROUTES],
            env=clean_environment(OS_CINDER_DISABLE_EVENTLET_PATCHING="true"),
        )
    )


@pytest.fixture(scope="module")
def routes(printed):
    return [CinderRoute(method, example(path), *rest) for method, path, *rest in printed[1]]


@pytest.fixture(scope="module")
def writes(routes):
    found = [each for each in routes if each.method != "GET" or each.handler in GETS_THAT_WRITE]
    assert {"os-extend", "create-from-src", "os-complete"} <= {each.action for each in found}
    assert {"/volumes", f"/{PROJECT}/volumes.json"} <= {each.path for each in found}
    return found


def test_each_write_has_a_name(writes):
    names = {each: each.target() and each.target().operation.name for each in writes}
    # Only create-from-src can be sent to a path without a group's id. Cinder fails on the others.
    unnamed = {each for each, name in names.items() if name in (None, "other")}
    assert {each.path.removeprefix(f"/{PROJECT}") for each in unnamed} <= {"/groups/action"}
    assert "create-from-src" not in {each.action for each in unnamed}


def test_the_catalog_declares_no_endpoint_that_cinder_lacks(writes):
    reached = {each.target().endpoint for each in writes if each.target()}
    declared = [
        endpoint
        for operation in catalog.CATALOG
        if operation.service == "cinder" and operation.name != "other"
        for endpoint in operation.endpoints
    ]
    assert [(e.method, e.path, e.action) for e in declared if e not in reached] == []


def test_no_write_to_a_volume_is_named_only_by_its_collection(writes):
    """A new route or action there may change what rules read, so it needs an entry of its own."""
    to_volumes = [each for each in writes if re.match(f"(/{PROJECT})?/volumes", each.path)]
    assert len(to_volumes) > 100
    assert [each for each in to_volumes if "**" in each.target().endpoint.path] == []


def test_each_get_is_a_known_read_or_is_judged(routes):
    handlers = {each.handler for each in routes if each.method == "GET"}
    assert handlers == READ_HANDLERS | GETS_THAT_WRITE


def test_latest_is_the_newest_microversion(printed):
    assert printed[0] == f"3.{LATEST_MICROVERSION}"
