"""A log that release 0.1.0 wrote, with calls whose results were corrected since."""

import shutil
from pathlib import Path

import pytest

from tests.support.logs import files, report
from webhook import __version__

LOG = Path(__file__).parents[1] / "data/audit/format-1/corrected"
CAUSES = {  # by line
    1: "a mapping with a volume_id is judged by the source that Nova will use",
    2: "a disk's volume_type is the name of the type that its volume will have",
    3: "the image of a rescue that names none is no longer guessed",
    7: "a write under an unknown mount point is refused",
}


def test_each_difference_names_its_own_correction_and_the_rest_is_unchanged(cli):
    replayed = report(cli, "replay", LOG)
    notes = {row["line"]: row["note"] for row in replayed["changes"]}
    assert notes == {line: f"Corrected in 0.2.0: {cause}." for line, cause in CAUSES.items()}
    assert replayed["unchanged"] == 3


@pytest.mark.parametrize("form", ["text", "csv", "html"])
def test_every_report_shows_the_cause(cli, form):
    assert CAUSES[1] in cli("replay", LOG, "--format", form).stdout


def test_a_record_of_this_version_is_excused_by_no_correction(cli, tmp_path):
    (path,) = files(shutil.copytree(LOG, tmp_path / "log"))
    path.write_text(path.read_text().replace('"version":"0.1.0"', f'"version":"{__version__}"'))
    changes = report(cli, "replay", path.parent)["changes"]
    assert {row["line"] for row in changes} >= CAUSES.keys()
    assert [row["note"] for row in changes if "Corrected" in row["note"]] == []
