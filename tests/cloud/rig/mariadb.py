"""Run a MariaDB server of our own, which listens only on a socket in a temporary folder."""

import contextlib
import getpass
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

from .processes import Process, installed

OPTIONS = (
    # What OpenStack's install guide sets. Nova's tables ask for this character set themselves.
    "--character-set-server=utf8",
    "--collation-server=utf8_general_ci",
    # The data is thrown away, so nothing needs to wait for the disk.
    "--debug-no-sync",
    "--innodb-flush-method=nosync",
    "--innodb-flush-log-at-trx-commit=0",
    "--innodb-file-per-table=0",
    "--innodb-log-file-size=16M",
)


@contextlib.contextmanager
def running_mariadb(log, *more, user=None):
    """Gives the path of the socket. The database user `root` needs no password there.

    `more` holds further options for the server, which runs as `user` or else as we do.
    """
    with tempfile.TemporaryDirectory(prefix="mariadb-") as folder:  # only we can enter it
        shutil.chown(folder, user := user or getpass.getuser())
        path = Path(folder, "socket")
        options = ["--no-defaults", f"--datadir={folder}/data", f"--user={user}"]
        options += [f"--tmpdir={folder}", *OPTIONS]
        install = [installed("/usr/bin/mariadb-install-db"), *options]
        install += ["--auth-root-authentication-method=normal", "--skip-test-db"]
        with log.open("ab") as output:
            subprocess.run(install, stdout=output, stderr=output, check=True)
        serve = [installed("/usr/sbin/mariadbd"), *options, f"--socket={path}", "--skip-networking"]
        with Process([*serve, *more], log) as server:
            server.wait_until(lambda: _greets(path))
            yield path


def query(path, statements):
    """The rows that SQL statements give, each as a list of strings."""
    client = [installed("/usr/bin/mariadb"), "--no-defaults", f"--socket={path}", "--user=root"]
    client += ["--batch", "--skip-column-names", "--default-character-set=utf8mb4"]
    done = subprocess.run(client, input=statements.encode(), stdout=subprocess.PIPE, check=True)
    return [line.split("\t") for line in done.stdout.decode().split("\n")[:-1]]


def _greets(path):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(path))
        return connection.recv(1)
