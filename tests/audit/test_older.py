from pathlib import Path

from webhook.audit.older import newer_variables
from webhook.calls.catalog import VARIABLES

OF_0_2 = set((Path(__file__).parents[1] / "data/release-0.2.0/variables.txt").read_text().split())


def paths(fields, prefix=""):
    for name, field in fields.items():
        yield prefix + name
        yield from paths(field.children, f"{prefix}{name}.")


def test_replay_knows_each_field_that_an_older_releases_objects_lacked():
    """A message such as `${server}` shows them all, so its old records would not reproduce."""
    gained = {path for path in paths(VARIABLES) if path.rpartition(".")[0] in OF_0_2} - OF_0_2
    assert "server.disks.id" in gained
    assert gained <= set(newer_variables("0.2.0"))
