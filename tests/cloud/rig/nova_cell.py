"""One cell of real Nova in this process, on in-memory SQLite or on MariaDB.

The API, default policy, conductor, scheduler, compute manager and Placement are Nova's own. The
hypervisor is the stand-in that Nova ships for its functional tests.
"""

import configparser
import copy
import json
import logging
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import fixtures
from keystoneauth1 import loading
from nova import availability_zones, block_device, context, objects, policy, test
from nova.api import wsgi
from nova.compute import utils as compute_utils
from nova.compute.api import AggregateAPI
from nova.db.api import api as api_db
from nova.db.main import api as main_db
from nova.tests import fixtures as nova_fixtures
from nova.tests.functional import fixtures as functional_fixtures
from nova.virt import driver
from nova.volume import cinder
from oslo_utils import timeutils
from placement import db_api as placement_db
from placement import deploy
from sqlalchemy import Engine, text

from .control import Checkpoint
from .hypervisor import Hypervisor
from .nova_mariadb import MariaDBCheckpoint, create_databases
from .nova_rpc import MessageCount
from .seed import Json
from .shortcuts import remembering

WsgiApp = Callable[[Json, Callable[..., Any]], Iterable[bytes]]

HOSTS = ("compute1", "compute2")
DISK_FIELDS = ("source_type", "destination_type", "boot_index", "volume_size", "guest_format",
               "device_name", "volume_id", "snapshot_id", "image_id", "volume_type")  # fmt: skip
QUOTAS = ("instances", "cores", "ram", "metadata_items", "key_pairs", "server_groups",
          "server_group_members", "injected_files")  # fmt: skip
# An action's event outlasts the server's task state: it ends once the host has tidied up.
BUSY = """
    SELECT display_name, task_state FROM instances
        WHERE NOT deleted AND (task_state > '' OR vm_state = 'building')
    UNION SELECT instance_uuid, status FROM migrations
        WHERE NOT deleted AND status IN ('confirming', 'running')
    UNION SELECT action_id, event FROM instance_actions_events
        WHERE NOT deleted AND finish_time IS NULL
"""
MOVE_TO_ZONE = "UPDATE instances SET availability_zone = :zone WHERE host = :host"


def placement_factory(global_conf: Json) -> Any:
    """A paste factory for the Placement that Nova itself uses."""
    return deploy.deploy(Cell.placement_conf)


def _execute(database: Engine, statement: str, **values: str) -> list[Any]:
    with database.begin() as connection:
        result = connection.execute(text(statement), values)
        return list(result) if result.returns_rows else []


def _checkpoint(database: Engine) -> Any:
    if database.name == "sqlite":
        return Checkpoint(database.raw_connection().driver_connection)
    return MariaDBCheckpoint(database)


class Cell(test.TestCase):
    """One Nova cell. It is a TestCase only because Nova's fixtures need one to attach to."""

    REQUIRES_LOCKING = True
    placement_conf: Any = None

    def runTest(self) -> None:
        """Never run: unittest only wants the method to exist."""

    def start(self, service_login: dict[str, str], mariadb_socket: str) -> None:
        """With an empty `mariadb_socket`, Nova's databases are on SQLite, as Placement's is."""
        self.USES_DB, self.USES_DB_SELF = not mariadb_socket, bool(mariadb_socket)
        self.setUp()
        if mariadb_socket:
            self.cell_mappings = create_databases(mariadb_socket)
            self.USES_DB = True  # so that each compute host is mapped to its cell
        self._behave_like_production()
        self._log_in_to_other_services(service_login)
        placement = self.useFixture(functional_fixtures.PlacementFixture())
        self.placement, Cell.placement_conf = placement.api, placement.conf_fixture.conf
        self._enforce_default_policy()
        self._messages = MessageCount()
        self.flags(transport_url=self.cell_mappings["cell1"].transport_url)
        self.start_service("conductor")
        self._scheduler = self.start_service("scheduler")
        for host in HOSTS:
            self._start_compute(host)
        warnings.simplefilter("ignore")  # the fixtures turn some warnings into errors
        self._skip_idle_work()

    def _behave_like_production(self) -> None:
        self.flags(response_validation="ignore", group="api")
        self.flags(driver=["noop"], group="oslo_messaging_notifications")
        self.flags(notification_format="unversioned", group="notifications")
        self.flags(group="quota", **dict.fromkeys(QUOTAS, -1))
        self.stub_out("nova.virt.fake.Hypervisor", Hypervisor)  # Nova looks only under nova.virt
        self.flags(compute_driver="fake.Hypervisor", allow_resize_to_same_host=True)
        self.flags(report_interval=0, service_down_time=10**9)  # no heartbeats needed
        self.flags(live_migration_wait_for_vif_plug=False, group="compute")  # Neutron sends none
        logging.basicConfig(level=logging.ERROR, stream=sys.stderr, force=True)

    def _enforce_default_policy(self) -> None:
        # Placement's fixture turns this off in the configuration that it shares with Nova.
        # Nova then falls back on its old rules, under which a reader can delete a server.
        self.flags(enforce_new_defaults=True, group="oslo_policy")
        self.useFixture(nova_fixtures.RealPolicyFixture())
        self._policy_file = Path(self.useFixture(fixtures.TempDir()).path, "policy.yaml")
        self.flags(policy_file=str(self._policy_file), group="oslo_policy")
        self.set_policy({})

    def _log_in_to_other_services(self, login: dict[str, str]) -> None:
        """Nova finds the other services in the catalog, and adds a service token."""
        options = loading.get_auth_plugin_conf_options(login["auth_type"])
        for group in ("service_user", "cinder", "neutron"):
            test.CONF.register_opts(options, group)
            self.flags(group=group, **login)
        self.send_service_token(True)
        self.flags(catalog_info="block-storage::publicURL", group="cinder")

    def _skip_idle_work(self) -> None:
        """Leave out what costs much of a build's time and has no effect here."""
        for name in (
            # It tells Placement the host's inventory again, and that never changes.
            "nova.compute.resource_tracker.ResourceTracker._update_to_placement",
            # Nobody listens for notifications.
            "nova.compute.utils.notify_about_instance_usage",
            "nova.compute.utils.notify_about_instance_create",
            "nova.compute.utils.notify_about_instance_action",
            "nova.compute.utils.notify_about_scheduler_action",
            "nova.notifications.send_update",
            "nova.notifications.send_update_with_states",
        ):
            self.stub_out(name, lambda *args, **kwargs: None)
        # Nova asks Cinder for its microversions before many of its calls.
        cinder._get_server_version = remembering(cinder._get_server_version)
        self.flags(recheck_quota=False, group="quota")
        self.flags(max_attempts=1, group="scheduler")  # it then looks for no spare hosts

    def load_api(self, sections: dict[str, Json]) -> WsgiApp:
        """Load the api-paste.ini that Nova ships, with `sections` laid over it."""
        paste = configparser.ConfigParser(interpolation=None)
        paste.optionxform = str
        paste.read_string(Path(sys.prefix, "etc/nova/api-paste.ini").read_text())
        paste.read_dict(sections)
        path = Path(self.useFixture(fixtures.TempDir()).path, "api-paste.ini")
        with path.open("w") as file:
            paste.write(file)
        app: WsgiApp = wsgi.Loader(str(path)).load_app("osapi_compute")
        return app

    def await_idle(self, timeout: float = 120) -> None:
        """Wait until no message, build or action is under way. Plain SQL keeps polling cheap."""
        _, _, *cells = self._databases()
        deadline, idle_polls = time.monotonic() + timeout, 0
        while busy := (
            self._messages.pending or [row for cell in cells for row in _execute(cell, BUSY)]
        ):
            # If the conductor crashes, its server stays `scheduling` with nothing under way.
            is_stuck = isinstance(busy, list) and {state for _, state in busy} == {"scheduling"}
            idle_polls = idle_polls + 1 if is_stuck else 0
            if idle_polls > 100:
                return
            if time.monotonic() > deadline:
                raise TimeoutError(f"Nova is still busy with {busy}")
            time.sleep(0.02)

    def _idle_instances(self) -> list[Any]:
        """Every server in every cell, once all are idle."""
        self.await_idle()
        found: list[Any] = []
        for cell in self.cell_mappings.values():
            with context.target_cell(context.get_admin_context(), cell) as in_cell:
                listed = objects.InstanceList.get_by_filters(
                    in_cell, {"deleted": False}, expected_attrs=["flavor"]
                )
            found.extend(listed)
        return found

    def describe_servers(self) -> Json:
        """What Nova stored and claimed for each server; the public API shows only part."""
        described = {}
        for instance in self._idle_instances():
            ctxt, id_ = instance._context, instance.uuid
            mappings = objects.BlockDeviceMappingList.get_by_instance_uuid(ctxt, id_)
            claims = self.placement.get(f"/allocations/{id_}").body["allocations"].values()
            attached = driver.get_block_device_info(instance, mappings)["block_device_mapping"]
            described[id_] = {
                "name": instance.display_name,
                "vm_state": instance.vm_state,
                "host": instance.host,
                "flavor_id": instance.flavor.flavorid,
                "image_ref": instance.image_ref,
                "rescue_image_id": Hypervisor.rescue_images.get(id_),
                "root_device_name": instance.root_device_name,
                "root_gb": instance.flavor.root_gb,
                "ephemeral_gb": instance.flavor.ephemeral_gb,
                "swap": instance.flavor.swap,
                "volume_backed": compute_utils.is_volume_backed_instance(ctxt, instance, mappings),
                # The libvirt driver makes a local root disk unless it is handed a root volume.
                "driver_root_volume": block_device.get_root_bdm(attached) is not None,
                "placement_disk_gb": sum(c["resources"].get("DISK_GB", 0) for c in claims),
                "disks": [
                    {field: getattr(mapping, field) for field in DISK_FIELDS}
                    | ({"no_device": True} if mapping.no_device else {})
                    for mapping in sorted(mappings, key=lambda mapping: mapping.id)
                ],
            }
        return described

    def _databases(self) -> list[Engine]:
        engines = [api_db.get_engine(), placement_db.get_placement_engine()]
        for cell in self.cell_mappings.values():
            with context.target_cell(context.get_admin_context(), cell) as in_cell:
                engines.append(main_db.get_engine(context=in_cell))
        for engine in engines:
            engine.pool._recycle = -1  # else it reconnects after an hour, to an empty database
        return engines

    def _stand_in_state(self) -> list[dict[Any, Any]]:
        running = [compute.driver.instances for compute in self.computes.values()]
        return [Hypervisor.rescue_images, *running]

    def save_state(self) -> None:
        """From now on, a reset brings back what Nova holds at this moment."""
        self.await_idle()
        self._saved_stand_ins = copy.deepcopy(self._stand_in_state())
        self._checkpoints = [_checkpoint(database) for database in self._databases()]
        for checkpoint in self._checkpoints:
            checkpoint.save()

    def reset(self) -> None:
        self.await_idle()
        for checkpoint in self._checkpoints:
            checkpoint.restore()
        _, _, *cells = self._databases()
        for cell in cells:  # a webhook that outlives the reset asks only what changed
            _execute(cell, "UPDATE instances SET updated_at = :now", now=str(timeutils.utcnow()))
        for state, seeded in zip(self._stand_in_state(), self._saved_stand_ins, strict=True):
            state.clear()
            state.update(copy.deepcopy(seeded))
        for compute in self.computes.values():
            compute.manager.reportclient.clear_provider_cache()
        availability_zones.reset_cache()
        hosts = self._scheduler.manager.host_manager
        hosts.aggs_by_id.clear()
        hosts.host_aggregates_map.clear()
        hosts._init_aggregates()
        self.set_policy({})
        self.set_page_size(1000)
        self.set_offload_time(0)
        self.set_reclaim_time(0)
        self.send_service_token(True)

    def add_zones(self, hosts: dict[str, str]) -> None:
        """Give each zone its host. Nova's API refuses to, because the hosts have servers."""
        api, admin = AggregateAPI(), context.get_admin_context()
        api.ensure_no_instances_need_to_move_az_when_host_added = lambda *args: None
        _, _, *cells = self._databases()
        for zone, host in hosts.items():
            api.add_host_to_aggregate(admin, api.create_aggregate(admin, zone, zone).id, host)
            for cell in cells:
                _execute(cell, MOVE_TO_ZONE, zone=zone, host=host)
        self.await_idle()

    def restart_host(self, host: str) -> None:
        """Do what nova-compute does at its start about servers that were evacuated from it."""
        self.await_idle()
        with context.target_cell(context.get_admin_context(), self.cell_mappings["cell1"]) as ctxt:
            nodes = objects.ComputeNodeList.get_all_by_host(ctxt, host)
            manager = self.computes[host].manager
            manager._destroy_evacuated_instances(ctxt, {node.uuid: node for node in nodes})

    def set_policy(self, overrides: dict[str, str]) -> None:
        """Write Nova's policy file, as an operator would."""
        self._policy_file.write_text(json.dumps(overrides))
        policy.reset()
        policy.init(suppress_deprecation_warnings=True)

    def send_service_token(self, sends: bool) -> None:
        self.flags(send_service_user_token=sends, group="service_user")

    def set_page_size(self, items: int) -> None:
        self.flags(max_limit=items, group="api")

    def set_offload_time(self, seconds: int) -> None:
        self.flags(shelved_offload_time=seconds)

    def set_reclaim_time(self, seconds: int) -> None:
        self.flags(reclaim_instance_interval=seconds)
