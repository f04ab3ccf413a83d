"""Serve real Cinder on SQLite: API, scheduler and volume manager, over a backend with no data."""

# ruff: noqa: E402

from . import loopback  # noqa: F401  # isort: skip
from cinder import monkey_patch, objects  # isort: skip

monkey_patch.patch()
objects.register_all()  # Cinder's other modules need both of these when they are imported

import logging
import sys
import warnings
from unittest import mock

import webob
from cinder import context, quota
from cinder.db import api as db
from cinder.db import migration
from cinder.service import Service
from cinder.tests import fake_driver
from cinder.wsgi import wsgi
from oslo_config import cfg

from . import seed
from .api_service import ApiService
from .cinder_rpc import InlineQueue
from .launch import Launch

BACKEND = "empty"
LUKS = {
    "provider": "luks",
    "cipher": "aes-xts-plain64",
    "key_size": 256,
    "control_location": "front-end",
}
VOLUMES = """
    SELECT volumes.id, size, volume_types.name, value, snapshot_id, status
    FROM volumes
    JOIN volume_types ON volume_types.id = volume_type_id
    LEFT JOIN (SELECT volume_id, value FROM volume_glance_metadata
               WHERE key = 'image_id' AND NOT deleted) ON volume_id = volumes.id
    WHERE NOT volumes.deleted
"""
VOLUME_FIELDS = ("size", "volume_type", "image_id", "snapshot_id", "status")


class Driver(fake_driver.FakeLoggingVolumeDriver):
    """Cinder's own test driver. It copies no image, so it needs neither qemu-img nor root."""

    def clone_image(self, *args, **kwargs):
        return None, True

    def copy_image_to_volume(self, *args, **kwargs):
        pass

    def _update_volume_stats(self):
        super()._update_volume_stats()
        self._stats["pools"][0].update(reserved_percentage=0, multiattach=True)


def load_app(service, launch):
    settings = {
        "DEFAULT": {
            "host": "storage1",
            "api_paste_config": service.write_paste("osapi_volume", "apiv3"),
            "resource_query_filters_file": service.shipped / "resource_filters.json",
            "enabled_backends": BACKEND,
            "image_conversion_dir": service.folder / "conversion",
            "scheduler_driver_init_wait_time": 1,
            "service_down_time": 10**9,  # no heartbeats are sent
        },
        "nova": launch.service_login() | {"interface": "internal"},
        "key_manager": {
            "backend": "cinder.keymgr.conf_key_mgr.ConfKeyManager",
            "fixed_key": "7" * 64,
        },
        BACKEND: {"volume_driver": f"{__name__}.Driver", "target_helper": "fake"},
    }
    sys.argv[1:] = ["--config-file", service.write_config("cinder.conf", settings)]
    cfg.CONF(sys.argv[1:], project="cinder")
    migration.db_sync()
    cfg.CONF.reset()  # the next line parses the command line again
    app = wsgi.initialize_application()
    logging.disable(logging.INFO)
    warnings.simplefilter("ignore")  # Cinder turns deprecation warnings on
    return app


def start_managers():
    cfg.CONF.register_opt(cfg.StrOpt("backend_host"), group=BACKEND)
    quiet = {"report_interval": 0, "periodic_interval": 0}
    Service.create(binary="cinder-scheduler", **quiet).start()
    Service.create(
        binary="cinder-volume", host=f"{cfg.CONF.host}@{BACKEND}", service_name=BACKEND, **quiet
    ).start()


def count_no_quota():
    """Cinder has no setting for this, and counting takes an eighth of the time of a new volume."""
    quota.QuotaEngine.reserve = lambda *args, **kwargs: []
    quota.QuotaEngine.commit = quota.QuotaEngine.limit_check = lambda *args, **kwargs: None


def add_seed(app, token):
    admin = context.get_admin_context()

    def create(kind, id_, fields):
        request = webob.Request.blank(
            f"/v3/{kind}s",
            method="POST",
            headers={"X-Auth-Token": token, "Content-Type": "application/json"},
            json={kind: fields},
        )
        store = getattr(db, f"{kind}_create")
        # The API does not let a caller choose the id.
        with mock.patch.object(db, f"{kind}_create", lambda c, row: store(c, row | {"id": id_})):
            response = request.get_response(app)
        if (
            response.status_int != 202
            or getattr(db, f"{kind}_get")(admin, id_).status != "available"
        ):
            raise RuntimeError(f"seeding failed at {kind} {id_}: {response.text}")

    for volume_type in (*seed.VOLUME_TYPES, seed.ENCRYPTED_VOLUME_TYPE):
        db.volume_type_create(admin, dict(volume_type))
    db.volume_type_encryption_create(admin, seed.ENCRYPTED_VOLUME_TYPE["id"], dict(LUKS))
    min_disks = {image["id"]: image["min_disk"] for image in seed.IMAGES}
    for volume in seed.VOLUMES:
        fields = {key: volume[key] for key in ("name", "imageRef", "volume_type")}
        # Cinder makes no volume smaller than its image asks for, so such a one is shrunk after.
        size = max(volume["size"], min_disks.get(volume["imageRef"], 0))
        create("volume", volume["id"], fields | {"size": size})
        db.volume_update(admin, volume["id"], {"size": volume["size"]})
    for snapshot in seed.SNAPSHOTS:
        create("snapshot", snapshot["id"], {key: snapshot[key] for key in ("name", "volume_id")})


def main(launch):
    service = ApiService(launch, "cinder", "block-storage")
    queue = InlineQueue()
    queue.install()
    app = load_app(service, launch)
    count_no_quota()
    start_managers()
    queue.drain()
    add_seed(queue.draining_after(app), launch.token("member"))

    def truth():
        rows = service.database.execute(VOLUMES)
        return {id_: dict(zip(VOLUME_FIELDS, row, strict=True)) for id_, *row in rows}

    service.serve(app, "osapi_max_limit", queue.draining_after, truth=truth)


if __name__ == "__main__":
    main(Launch.from_command_line())
