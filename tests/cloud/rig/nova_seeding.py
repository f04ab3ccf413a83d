"""Create the seed's flavors, server groups and servers through Nova's API."""

from unittest import mock

import webob

from . import seed
from .accounts import PROJECT


def add_seed(cell, app, admin_token):
    def call(method, path, body=None):
        headers = {"X-Auth-Token": admin_token, "OpenStack-API-Version": "compute 2.61"}
        request = webob.Request.blank("/v2.1" + path, method=method, headers=headers)
        if body is not None:
            request.content_type, request.json = "application/json", body
        response = request.get_response(app)
        if response.status_int >= 400:
            raise RuntimeError(f"seeding failed at {method} {path}: {response.text}")
        return response.json if response.body else None

    for default in call("GET", "/flavors")["flavors"]:
        call("DELETE", f"/flavors/{default['id']}")
    for body in seed.FLAVORS:
        call("POST", "/flavors", {"flavor": body})
    for id_, specs in seed.EXTRA_SPECS.items():
        call("POST", f"/flavors/{id_}/os-extra_specs", {"extra_specs": specs})
    for id_ in seed.GRANTED_FLAVORS:
        call("POST", f"/flavors/{id_}/action", {"addTenantAccess": {"tenant": PROJECT}})

    # The API does not let a caller choose the id of a server or a group.
    for id_, body in seed.SERVER_GROUPS.items():
        with mock.patch("nova.objects.instance_group.uuidutils") as uuids:
            uuids.generate_uuid.return_value = id_
            call("POST", "/os-server-groups", {"server_group": body})
    for id_, body in seed.SERVERS.items():
        with mock.patch("nova.compute.api.uuidutils") as uuids:
            uuids.generate_uuid.return_value = id_
            call("POST", "/servers", {"server": {**body, "networks": "none"}})
    cell.await_idle()
    for id_ in seed.STOPPED_SERVERS:
        call("POST", f"/servers/{id_}/action", {"os-stop": None})
    for server in cell.describe_servers().values():
        if server["vm_state"] == "error":
            raise RuntimeError(f"seeding failed: server {server['name']} did not boot")
