"""One cell of real Nova in this process, on in-memory SQLite.

The API, default policy, conductor, scheduler, compute manager and Placement are Nova's own. The
hypervisor, Glance, Cinder and Neutron are the stand-ins that Nova ships for its functional tests.
"""

import configparser
import contextlib
import copy
import gc
import json
import logging
import sqlite3
import sys
import time
import warnings
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any
from unittest import mock

import fixtures
import webob
from nova import block_device, context, exception, objects, policy, test
from nova.api import wsgi
from nova.compute import utils as compute_utils
from nova.db.api import api as api_db
from nova.db.main import api as main_db
from nova.image import glance
from nova.tests import fixtures as nova_fixtures
from nova.tests.functional import fixtures as functional_fixtures
from nova.virt import driver, fake
from placement import db_api as placement_db

from . import seed
from .accounts import PROJECT
from .seed import Json

WsgiApp = Callable[[Json, Callable[..., Any]], Iterable[bytes]]

DISK_FIELDS = ("source_type", "destination_type", "boot_index", "volume_size", "guest_format")
QUOTAS = ("instances", "cores", "ram", "metadata_items", "key_pairs", "server_groups",
          "server_group_members", "injected_files")  # fmt: skip


class GlanceImage(dict[str, Any]):
    """Just enough of a glanceclient image for Nova's own translation code to read."""

    schema = {"name": "image", "properties": {key: {} for key in seed.image(0, "")}}  # noqa: RUF012


class Cinder(nova_fixtures.CinderFixture):
    """Nova's Cinder stand-in, except that it does not invent what was never created."""

    def fake_get(self, ctxt: Any, volume_id: str, microversion: Any = None) -> Any:
        if volume_id not in self.volumes:
            raise exception.VolumeNotFound(volume_id=volume_id)
        return super().fake_get(ctxt, volume_id, microversion)

    def fake_get_snapshot(self, ctxt: Any, snapshot_id: str) -> Any:
        if snapshot_id not in self.volume_snapshots:
            raise exception.SnapshotNotFound(snapshot_id=snapshot_id)
        return super().fake_get_snapshot(ctxt, snapshot_id)

    def fake_reimage_volume(self, *args: Any, **kwargs: Any) -> None:
        """Accept every reimage; a real Cinder would check the size in the background."""


class Cell(test.TestCase):
    """One Nova cell. It is a TestCase only because Nova's fixtures need one to attach to."""

    REQUIRES_LOCKING = True

    def runTest(self) -> None:
        """Never run: unittest only wants the method to exist."""

    def start(self) -> None:
        self.setUp()
        self._behave_like_production()
        self.placement = self.useFixture(functional_fixtures.PlacementFixture()).api
        self.neutron = self.useFixture(nova_fixtures.NeutronFixture(self))
        self.glance = self.useFixture(nova_fixtures.GlanceFixture(self))
        self.cinder = self.useFixture(Cinder(self))
        # The stand-ins never send Nova the events that real Cinder and Neutron would.
        self.stub_out(
            "nova.compute.manager.ComputeVirtAPI.wait_for_instance_event",
            lambda *args, **kwargs: contextlib.nullcontext(),
        )
        self.stub_out("nova.api.openstack.identity.verify_project_id", lambda *args: True)
        self.flags(transport_url=self.cell_mappings["cell1"].transport_url)
        self.start_service("conductor")
        self.start_service("scheduler")
        self.compute = self.start_service("compute", host="compute1")
        warnings.simplefilter("ignore")  # the fixtures turn some warnings into errors

        self._trusting_api = self.load_api({}, check_tokens=False)
        self._skip_idle_work()
        self._seed()
        self._save_state()
        gc.freeze()  # or each full collection walks all of Nova's modules

    def _behave_like_production(self) -> None:
        self.useFixture(nova_fixtures.RealPolicyFixture())
        self._policy_file = Path(self.useFixture(fixtures.TempDir()).path, "policy.yaml")
        self.flags(policy_file=str(self._policy_file), group="oslo_policy")
        self.set_policy({})
        self.flags(response_validation="ignore", group="api")
        self.flags(driver=["noop"], group="oslo_messaging_notifications")
        self.flags(notification_format="unversioned", group="notifications")
        self.flags(group="quota", **dict.fromkeys(QUOTAS, -1))
        self.flags(compute_driver="fake.FakeDriver", allow_resize_to_same_host=True)
        self.useFixture(
            fixtures.MockPatchObject(
                fake.FakeDriver,
                "capabilities",
                {**fake.FakeDriver.capabilities, "supports_bfv_rescue": True},
            )
        )  # as the libvirt driver does
        self.flags(report_interval=0, service_down_time=10**9)  # no heartbeats needed
        logging.basicConfig(level=logging.ERROR, stream=sys.stderr, force=True)

    def _skip_idle_work(self) -> None:
        """Leave out what costs much of a build's time and has no effect here."""
        for name in (
            # It tells Placement the host's inventory again, and that never changes.
            "nova.compute.resource_tracker.ResourceTracker._update_to_placement",
            # Nobody listens for notifications.
            "nova.compute.utils.notify_about_instance_usage",
            "nova.notifications.send_update",
            "nova.notifications.send_update_with_states",
        ):
            self.stub_out(name, lambda *args, **kwargs: None)

    def load_api(self, sections: dict[str, Json], *, check_tokens: bool = True) -> WsgiApp:
        """Load the api-paste.ini that Nova ships, with `sections` laid over it."""
        paste = configparser.ConfigParser(interpolation=None)
        paste.optionxform = str
        paste.read_string(Path(sys.prefix, "etc/nova/api-paste.ini").read_text())
        paste.read_dict(sections)
        for section in paste.values():
            if "keystone" in section and not check_tokens:  # identity then comes from headers
                section["keystone"] = section["keystone"].replace("authtoken ", "")
        path = Path(self.useFixture(fixtures.TempDir()).path, "api-paste.ini")
        with path.open("w") as file:
            paste.write(file)
        app: WsgiApp = wsgi.Loader(str(path)).load_app("osapi_compute")
        return app

    def _as_admin(self, method: str, path: str, body: Json | None = None) -> Any:
        headers = {
            "X-User-Id": "seed", "X-Project-Id": PROJECT, "X-Roles": "admin,member,reader",
            "OpenStack-API-Version": "compute 2.61",
        }  # fmt: skip
        request = webob.Request.blank("/v2.1" + path, method=method, headers=headers)
        if body is not None:
            request.content_type, request.json = "application/json", body
        response = request.get_response(self._trusting_api)
        if response.status_int >= 400:
            raise RuntimeError(f"seeding failed at {method} {path}: {response.text}")
        return response.json if response.body else None

    def _seed(self) -> None:
        self.glance.images.clear()
        for shown in seed.IMAGES:
            self.glance.create(None, glance._translate_from_glance(GlanceImage(shown)))
        for shown in seed.VOLUMES:
            stored = {**shown, "display_name": shown["name"], "attach_status": "detached"}
            stored.update(bootable=shown["bootable"] == "true", attachments={})
            self.cinder.volumes[shown["id"]] = copy.deepcopy(stored)
        for shown in seed.SNAPSHOTS:
            self.cinder.volume_snapshots[shown["id"]] = {**shown, "volume_size": shown["size"]}

        for default in self._as_admin("GET", "/flavors")["flavors"]:
            self._as_admin("DELETE", f"/flavors/{default['id']}")
        for body in seed.FLAVORS:
            self._as_admin("POST", "/flavors", {"flavor": body})
        for id_, specs in seed.EXTRA_SPECS.items():
            self._as_admin("POST", f"/flavors/{id_}/os-extra_specs", {"extra_specs": specs})
        for id_ in seed.GRANTED_FLAVORS:
            grant = {"addTenantAccess": {"tenant": PROJECT}}
            self._as_admin("POST", f"/flavors/{id_}/action", grant)

        for id_, body in seed.SERVERS.items():
            # The API does not let a caller choose a server's id.
            with mock.patch("nova.compute.api.uuidutils") as uuids:
                uuids.generate_uuid.return_value = id_
                self._as_admin("POST", "/servers", {"server": {**body, "networks": "none"}})
            self._await_idle()
        for id_ in seed.STOPPED_SERVERS:
            self._as_admin("POST", f"/servers/{id_}/action", {"os-stop": None})
        for instance in self._idle_instances():
            if instance.vm_state == "error":
                raise RuntimeError(f"seeding failed: server {instance.display_name} did not boot")

    def _await_idle(self, timeout: float = 300) -> None:
        """Wait until no build, resize or rebuild is under way. Plain SQL keeps polling cheap."""
        api, _, *cells = self._databases()
        busy = "SELECT 1 FROM instances WHERE NOT deleted AND (task_state > '' OR vm_state = ?)"
        deadline = time.monotonic() + timeout
        while api.execute("SELECT 1 FROM build_requests").fetchall() or any(
            cell.execute(busy, ["building"]).fetchall() for cell in cells
        ):
            if time.monotonic() > deadline:
                raise TimeoutError("a server is still busy")
            time.sleep(0.02)

    def _idle_instances(self) -> list[Any]:
        """Every server in every cell, once all are idle."""
        self._await_idle()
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
                "flavor_id": instance.flavor.flavorid,
                "image_ref": instance.image_ref,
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

    def _databases(self) -> list[sqlite3.Connection]:
        engines = [api_db.get_engine(), placement_db.get_placement_engine()]
        for cell in self.cell_mappings.values():
            with context.target_cell(context.get_admin_context(), cell) as in_cell:
                engines.append(main_db.get_engine(context=in_cell))
        return [engine.raw_connection().driver_connection for engine in engines]

    def _stand_in_state(self) -> list[dict[Any, Any]]:
        return [
            self.glance.images, self.cinder.volumes, self.cinder.volume_snapshots,
            self.cinder.volume_to_attachment, self.neutron._ports, self.compute.driver.instances,
        ]  # fmt: skip

    def _save_state(self) -> None:
        time.sleep(0.2)  # let the last operation finish its bookkeeping
        self._saved_stand_ins = copy.deepcopy(self._stand_in_state())
        self._saved_databases = [(live, sqlite3.connect(":memory:")) for live in self._databases()]
        for live, saved in self._saved_databases:
            live.backup(saved)

    def reset(self) -> None:
        self._await_idle()
        time.sleep(0.05)  # let the last operation finish its bookkeeping
        for live, saved in self._saved_databases:
            saved.backup(live)
        for state, seeded in zip(self._stand_in_state(), self._saved_stand_ins, strict=True):
            state.clear()
            state.update(copy.deepcopy(seeded))
        self.compute.manager.reportclient.clear_provider_cache()
        self.set_policy({})
        self.set_page_size(1000)

    def set_policy(self, overrides: dict[str, str]) -> None:
        """Write Nova's policy file, as an operator would."""
        self._policy_file.write_text(json.dumps(overrides))
        policy.reset()
        policy.init(suppress_deprecation_warnings=True)

    def set_page_size(self, items: int) -> None:
        self.flags(max_limit=items, group="api")
