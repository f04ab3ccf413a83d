"""Run commands of the real `openstack` client, each in a fork of a process that has imported it.

Importing the client takes three quarters of the time of a command. A command is posted as JSON,
with its `arguments` and the path of its `clouds_yaml`.
"""

import functools
import gc
import importlib
import json
import os
import socketserver
import sys
import tempfile
from http.server import BaseHTTPRequestHandler

from .launch import Launch

MODULES = (
    "openstack.connection",
    "openstackclient.shell",
    "openstackclient.compute.v2.server",
    "openstackclient.network.v2.port",
    "openstackclient.volume.v3.volume",
)


@functools.cache
def import_client():
    gc.disable()  # a fork ends too soon to need it
    for name in MODULES:
        importlib.import_module(name)


class Server(socketserver.ForkingTCPServer):
    def process_request(self, *arguments):
        import_client()  # only now, since many runs of the cloud never use the client
        super().process_request(*arguments)


class Command(BaseHTTPRequestHandler):
    def do_POST(self):
        result = run(**json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps(result).encode())


def run(arguments, clouds_yaml):
    os.environ["OS_CLIENT_CONFIG_FILE"] = clouds_yaml
    sys.argv[1:] = arguments
    with tempfile.TemporaryFile("w+") as sys.stdout, tempfile.TemporaryFile("w+") as sys.stderr:
        try:
            code = importlib.import_module("openstackclient.shell").main()
        except SystemExit as stop:  # at a wrong flag
            code = stop.code
        result = {"returncode": code or 0}
        for name, stream in (("stdout", sys.stdout), ("stderr", sys.stderr)):
            stream.seek(0)
            result[name] = stream.read()
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    return result


def main(launch):
    sys.argv[0] = "openstack"
    os.environ["HOME"] = os.environ["XDG_CACHE_HOME"] = str(launch.folder)
    server = Server(launch.listener.getsockname(), Command, bind_and_activate=False)
    server.socket = launch.listener
    server.serve_forever()


if __name__ == "__main__":
    main(Launch.from_command_line())
