"""Serve real Glance on SQLite."""

from . import loopback  # noqa: F401  # isort: skip

import logging
import os
from datetime import datetime

from glance import context
from glance.common import wsgi_app
from glance.db.sqlalchemy import api as db
from glance.db.sqlalchemy import models

from . import seed
from .api_service import ApiService
from .launch import Launch

ACTIONS = ("create", "read", "update", "delete")
PROTECTIONS = {"^x_admin_.*": dict.fromkeys(ACTIONS, "admin"), ".*": dict.fromkeys(ACTIONS, "@")}


def load_app(service):
    folder = service.folder
    settings = {
        "DEFAULT": {
            "enabled_backends": "local:file",
            "enabled_import_methods": "[]",
            "property_protection_file": service.write_ini("protections.conf", PROTECTIONS),
        },
        "glance_store": {"default_backend": "local"},
        "local": {"filesystem_store_datadir": folder / "images"},
        "os_glance_staging_store": {"filesystem_store_datadir": folder / "staging"},
        "os_glance_tasks_store": {"filesystem_store_datadir": folder / "tasks"},
        "paste_deploy": {
            "flavor": "keystone",
            "config_file": service.shipped / "glance-api-paste.ini",
        },
    }
    service.write_config("glance-api.conf", settings)
    os.environ["OS_GLANCE_CONFIG_DIR"] = str(folder)
    wsgi_app.run_staging_cleanup = lambda: None  # it would read tables that are not there yet
    app = wsgi_app.init_app()
    models.BASE.metadata.create_all(db.get_engine())
    logging.disable(logging.INFO)
    return app


def add_images():
    """Straight into the database: the API takes an image's size only from its real data."""
    admin = context.get_admin_context()
    for image in seed.IMAGES:
        columns = {key: value for key, value in image.items() if key in models.Image.__table__.c}
        properties = {key: image[key] for key in image.keys() - columns.keys() - {"tags"}}
        times = {key: datetime.fromisoformat(image[key]) for key in ("created_at", "updated_at")}
        db.image_create(admin, columns | times | {"properties": properties})
    for image_id, project in seed.IMAGE_MEMBERS.items():
        member = {"image_id": image_id, "member": project, "status": "accepted"}
        db.image_member_create(admin, member)


def main(launch):
    service = ApiService(launch, "glance", "image")
    app = load_app(service)
    add_images()
    service.serve(app, "api_limit_max")


if __name__ == "__main__":
    main(Launch.from_command_line())
