"""Run Tempest's tests under its own interpreter, as job.json in the working folder says.

It writes results.json there, with each test's outcome and how the API under test answered it.
"""

import gc
import json
import re
import sys
import time
import unittest
from pathlib import Path
from urllib.parse import urlsplit

# By package of tempest.api, the type of the service that it tests.
SERVICE_TYPES = {"compute": "compute", "volume": "block-storage", "network": "network"}


def connect_only_to(urls):
    """Some of Tempest's defaults name hosts on the internet."""
    allowed = {(url.hostname, url.port) for url in map(urlsplit, urls)}

    def check(event, arguments):
        if event in ("socket.connect", "socket.getaddrinfo"):
            address = arguments[1] if event == "socket.connect" else arguments
            if tuple(address[:2]) not in allowed:
                raise PermissionError(f"{address} is not part of the test cloud")

    sys.addaudithook(check)


def fault_name(body):
    """The one key of an error's body, such as badRequest."""
    try:
        (name,) = json.loads(body)
    except (ValueError, TypeError):
        return "(no fault)"
    return name


def name_of(test):
    return test.id().partition("[")[0].removeprefix("tempest.api.")  # its tags follow


class Results(unittest.TestResult):
    def __init__(self):
        super().__init__()
        self.by_test = {}
        self.service_type = "compute"
        self._answers = []

    def note_answer(self, method, status, body):
        if status >= 400:
            self._answers.append(f"{method} {status} {fault_name(body)}")
        elif method != "GET":  # polling makes the number of successful reads vary
            self._answers.append(f"{method} {status}")

    def startTest(self, test):
        self.service_type = SERVICE_TYPES[name_of(test).partition(".")[0]]
        self._answers = []

    def addSuccess(self, test):
        self._add(test, "passed")

    def addSkip(self, test, reason):
        self._add(test, "skipped", reason)

    def addError(self, test, err):
        self._add(test, "failed", f"{err[0].__name__}: {err[1]}"[-600:])

    addFailure = addError

    def _add(self, test, outcome, why=""):
        name = name_of(test)
        self.by_test[name] = {"outcome": outcome, "why": why, "answers": list(self._answers)}
        print(time.strftime("%X"), outcome, name, flush=True)


def watch_answers(urls, results):
    from tempest.lib.common.rest_client import RestClient

    send = RestClient.raw_request

    def watching(client, url, method, *args, **kwargs):
        response, body = send(client, url, method, *args, **kwargs)
        if urlsplit(url).netloc == urlsplit(urls[results.service_type]).netloc:
            results.note_answer(method, response.status, body)
        return response, body

    RestClient.raw_request = watching


def allow_short_polls():
    """Tempest takes only whole seconds between two looks at something that it waits for."""
    from oslo_config import types
    from tempest import config

    for option in (
        *config.ComputeGroup,
        *config.ImageGroup,
        *config.VolumeGroup,
        *config.NetworkGroup,
    ):
        if option.name == "build_interval":
            option.type = types.Float()


def share_accounts():
    """Let the test classes use the same projects and users, as with pre-provisioned accounts.

    Making and deleting them for each class keeps Keystone busier than Nova.
    """
    from tempest.common import credentials_factory

    new_provider = credentials_factory.get_credentials_provider
    shared = new_provider("shared")

    def provider(name, force_tenant_isolation=False, **_):
        chosen = new_provider(name) if force_tenant_isolation else shared
        chosen.clear_creds = lambda: None  # the whole cloud is thrown away
        return chosen

    credentials_factory.get_credentials_provider = provider


def tests_in(suite):
    for item in suite:
        yield from tests_in(item) if isinstance(item, unittest.TestSuite) else [item]


def main(modules, pattern, urls):
    connect_only_to(urls.values())
    allow_short_polls()
    share_accounts()
    results = Results()
    watch_answers(urls, results)
    suite = unittest.defaultTestLoader.loadTestsFromNames(f"tempest.api.{n}" for n in modules)
    chosen = [test for test in tests_in(suite) if re.search(pattern, name_of(test))]
    gc.freeze()  # or each full collection walks all of Tempest's modules
    unittest.TestSuite(chosen).run(results)
    Path("results.json").write_text(json.dumps(results.by_test, indent=1))


if __name__ == "__main__":
    main(**json.loads(Path("job.json").read_text()))
