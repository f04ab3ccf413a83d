"""What cloud.py hands each service: python -m rig.NAME_server LISTENING_FD CLOUD_FOLDER."""

import json
import socket
import sys
from pathlib import Path
from typing import NamedTuple

from keystoneauth1 import session
from keystoneauth1.identity import v3

from . import accounts


class Launch(NamedTuple):
    listener: socket.socket
    folder: Path
    urls: dict[str, str]  # by service type

    @classmethod
    def from_command_line(cls):
        (descriptor, folder), sys.argv[1:] = sys.argv[1:], []  # or the service would parse them
        urls = json.loads(Path(folder, "urls.json").read_text())
        return cls(socket.socket(fileno=int(descriptor)), Path(folder), urls)

    def credentials(self, who):
        return {
            "auth_url": f"{self.urls['identity']}/v3",
            "username": who,
            "password": accounts.PASSWORD,
            "project_name": accounts.ACCOUNTS[who].project,
            "user_domain_id": "default",
            "project_domain_id": "default",
        }

    def token(self, who):
        """Waits until Keystone has started."""
        return session.Session(v3.Password(**self.credentials(who))).get_token()

    def service_login(self):
        """The options of a configuration section with which one service calls another."""
        return {"auth_type": "password", **self.credentials("service")}

    def authtoken(self, service_type):
        """The options of keystonemiddleware."""
        return self.service_login() | {
            "www_authenticate_uri": f"{self.urls['identity']}/v3",
            "service_token_roles_required": "true",
            "service_type": service_type,
        }
