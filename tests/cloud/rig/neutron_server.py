"""Serve real Neutron on SQLite: ML2, routers and trunks, with no agents and no data plane."""

# ruff: noqa: E402

from . import loopback  # noqa: F401  # isort: skip
from oslo_service import backend  # isort: skip

backend.init_backend(backend.BackendType.THREADING)  # before Neutron's modules are imported

import functools
import logging
import os
from unittest import mock

import oslo_messaging
import webob
from neutron import server
from neutron.common import config
from neutron.plugins.ml2.managers import MechanismManager
from neutron.services.trunk.drivers.base import DriverBase
from neutron_lib.db import api as db
from neutron_lib.plugins import directory
from neutron_lib.plugins.ml2.api import MechanismDriver
from stevedore.extension import Extension

from . import seed
from .api_service import ApiService
from .control import Checkpoint
from .launch import Launch

QUOTAS = (
    *("network", "subnet", "port", "router", "floatingip"),
    *("security_group", "security_group_rule"),
)


class TakesEveryTrunk(DriverBase):
    is_loaded = True


class BindsEveryPort(MechanismDriver):
    connectivity = "l2"

    def initialize(self):
        self.trunks = TakesEveryTrunk("rig", ["ovs"], ["vlan"], can_trunk_bound_port=True)

    def bind_port(self, context):
        segment = context.segments_to_bind[0]["id"]
        context.set_binding(segment, "ovs", {"port_filter": True}, status="ACTIVE")


def register_driver(manager):
    """Neutron finds its drivers by entry point, and the rig is not an installed package."""
    manager.mech_drivers["rig"] = Extension("rig", None, BindsEveryPort, BindsEveryPort())
    manager.ordered_mech_drivers.append(manager.mech_drivers["rig"])


def load_app(service):
    settings = {
        "DEFAULT": {
            "host": "network1",
            "api_paste_config": service.write_paste("neutron", "extensions neutronapiapp_v2_0"),
            "core_plugin": "ml2",
            "service_plugins": "router,trunk,port_forwarding",
            "router_auto_schedule": False,
            "network_auto_schedule": False,
            "dhcp_agent_notification": False,
            "rpc_workers": 0,
            # These are sent seconds later from a thread, so they could arrive after a reset.
            "notify_nova_on_port_status_changes": False,
            "notify_nova_on_port_data_changes": False,
        },
        "ml2": {"type_drivers": "local", "extension_drivers": "port_security"},
        "quotas": {"quota_driver": "neutron.db.quota.driver_null.DbQuotaDriverNull"}
        | {f"quota_{name}": -1 for name in QUOTAS},
    }
    os.environ["OS_NEUTRON_CONFIG_FILES"] = service.write_config("neutron.conf", settings)
    MechanismManager._register_mechanisms = register_driver
    oslo_messaging.Transport._send = lambda *args, **kwargs: None  # no agent listens
    server._init_configuration(prog="neutron-api")
    logging.disable(logging.INFO)

    from neutron.db.migration.models import head  # it reads options when it is imported

    head.get_metadata().create_all(db.CONTEXT_WRITER.get_engine())  # the migrations need MySQL
    return config.load_paste_app("neutron")


def add(app, token, resources):
    plugin = directory.get_plugin()
    for kind, items in resources.items():
        store = getattr(plugin, f"create_{kind}")
        for item in items:
            request = webob.Request.blank(
                f"/v2.0/{kind.replace('_', '-')}s",
                method="POST",
                headers={"X-Auth-Token": token, "Content-Type": "application/json"},
                json={kind: {key: value for key, value in item.items() if key != "id"}},
            )
            # The API does not let a caller choose the id.
            with mock.patch.object(plugin, f"create_{kind}", choosing_id(store, kind, item)):
                response = request.get_response(app)
            if response.status_int != 201:
                raise RuntimeError(f"seeding failed at {kind} {item}: {response.text}")


def choosing_id(store, kind, item):
    def create(context, *args, **kwargs):
        fields = (args[0] if args else kwargs[kind])[kind]
        if "id" in item and fields["name"] == item["name"]:  # Neutron adds "default" groups
            fields["id"] = item["id"]
        return store(context, *args, **kwargs)

    return create


def main(launch):
    service = ApiService(launch, "neutron", "network")
    app = load_app(service)
    token = launch.token("admin")
    add(app, token, seed.NEUTRON_BASE)

    @functools.cache
    def with_networks():
        add(app, token, seed.NEUTRON_NETWORKS)
        checkpoint = Checkpoint(service.database)
        checkpoint.save()
        return checkpoint

    service.serve(app, "pagination_max_limit", networks=lambda: with_networks().restore())


if __name__ == "__main__":
    main(Launch.from_command_line())
