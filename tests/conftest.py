"""Fixtures for every test, and two rules that hold for all of them.

In CI a skipped test is a failure. And a test finds no program but Python's own unless it is marked
as part of a suite that needs others, so `make test` passes on a machine that has none.
"""

import os
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")

_SUITES_WITH_PROGRAMS = {"programs", "cloud", "browser", "release"}


@pytest.fixture(params=["native", "portable"])
def engine(request):
    return request.param


@pytest.fixture
def cli():
    """Run `nova-admission` in this process: cli("check", folder).exit_code, .stdout, .stderr."""
    from webhook.cli.main import main

    def run(*arguments, **options):
        return CliRunner().invoke(main, [str(argument) for argument in arguments], **options)

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        for name in ("OS_CLOUD", "OS_AUTH_URL"):  # or `scan` would read the developer's own cloud
            patch.delenv(name, raising=False)
        if _SUITES_WITH_PROGRAMS.isdisjoint(mark.name for mark in item.iter_markers()):
            patch.setenv("PATH", str(Path(sys.executable).parent))
        return (yield)


def _fail_if_skipped(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return _fail_if_skipped((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return _fail_if_skipped((yield))
