"""Serve real Keystone on SQLite."""

import base64
import os
import uuid

import keystone.server
import waitress
from keystone.cmd.bootstrap import Bootstrapper
from keystone.common import provider_api
from keystone.server.flask import application, core

from . import accounts
from .control import Controlled
from .launch import Launch

CONFIG = """
[DEFAULT]
use_stderr = true
[database]
connection = sqlite:///{folder}/keystone.db
sqlite_synchronous = false
[cache]
enabled = true
backend = dogpile.cache.memory
[identity]
password_hash_rounds = 4
[token]
expiration = 86400
[fernet_tokens]
key_repository = {folder}/keys
[fernet_receipts]
key_repository = {folder}/keys
[credential]
key_repository = {folder}/keys
"""

apis = provider_api.ProviderAPIs


def configure(folder):
    (folder / "keys").mkdir(mode=0o700)
    for name in ("0", "1"):
        (folder / "keys" / name).write_bytes(base64.urlsafe_b64encode(os.urandom(32)))
    (folder / "keystone.conf").write_text(CONFIG.format(folder=folder))
    keystone.server.configure(config_files=[str(folder / "keystone.conf")])


def bootstrap(url):
    """What `keystone-manage db_sync` and `keystone-manage bootstrap` do."""
    from keystone.common.sql import upgrades  # it reads options when it is imported

    upgrades.offline_sync_database_to_version()
    first = Bootstrapper()
    first.admin_username = first.project_name = "bootstrap"
    first.admin_password = accounts.PASSWORD
    first.admin_role_name = "admin"
    first.region_id = accounts.REGION
    first.service_name = "keystone"
    first.public_url = first.internal_url = url
    first.bootstrap()


def new(create, **fields):
    id_ = fields.setdefault("id", uuid.uuid4().hex)
    return create(id_, fields)["id"]


def add_accounts():
    new(apis.role_api.create_role, name=accounts.SELF_SERVICE_ROLE)
    roles = {role["name"]: role["id"] for role in apis.role_api.list_roles()}
    for name, id_ in accounts.PROJECTS.items():
        details = accounts.PROJECT_DETAILS.get(name, {})
        new(apis.resource_api.create_project, id=id_, name=name, domain_id="default", **details)
    for name, account in accounts.ACCOUNTS.items():
        user = {"name": name, "password": accounts.PASSWORD, "domain_id": "default"}
        user_id = apis.identity_api.create_user(user)["id"]
        for role in account.roles:
            project_id = accounts.PROJECTS[account.project]
            apis.assignment_api.add_role_to_user_and_project(user_id, project_id, roles[role])


def add_catalog(urls):
    for kind, name, path in (
        ("compute", "nova", "/v2.1"),
        ("image", "glance", ""),
        ("block-storage", "cinder", "/v3"),
        ("network", "neutron", ""),
    ):
        service_id = new(apis.catalog_api.create_service, type=kind, name=name, enabled=True)
        for interface in ("public", "internal"):
            new(
                apis.catalog_api.create_endpoint,
                service_id=service_id,
                interface=interface,
                url=urls[kind] + path,
                region_id=accounts.REGION,
                enabled=True,
            )


def main(launch):
    configure(launch.folder)
    bootstrap(f"{launch.urls['identity']}/v3")
    add_accounts()
    add_catalog(launch.urls)
    app = core.setup_app_middleware(application.application_factory("public"))
    # One thread: SQLite has one writer, and the cache is not made to be shared.
    waitress.serve(Controlled(app), sockets=[launch.listener], threads=1)


if __name__ == "__main__":
    main(Launch.from_command_line())
