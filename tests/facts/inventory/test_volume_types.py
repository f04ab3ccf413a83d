"""The type that Cinder would pick for a project, by an inventory."""

import pytest

from webhook.facts.inventory import Inventory
from webhook.model import Caller, UserError

FAST, BULK = {"id": "t1", "name": "fast"}, {"id": "t2", "name": "bulk"}
OF_PROJECT = {"default_types": [{"project_id": "p", "volume_type_id": "t2"}]}


def default_type(project_id, **data):
    inventory = Inventory().extended({"volume_types": [FAST, BULK]}).extended(data)
    return inventory.look("default-volume-type", project_id, Caller())


@pytest.mark.parametrize("key", ["fast", "t1"])
def test_a_projects_default_wins_over_the_clouds(key):
    found = [default_type(each, default_volume_type=key, **OF_PROJECT) for each in "pq"]
    assert found == [BULK, FAST]


def test_a_default_that_is_not_given_is_not_guessed():
    assert "does not give default_volume_type" in default_type("q", **OF_PROJECT).message
    unlisted = [{"project_id": "p", "volume_type_id": "t9"}]
    assert "does not give the volume type t9" in default_type("p", default_types=unlisted).message


def test_a_name_needs_no_entry():
    assert default_type("p", default_volume_type="other") == {"id": "", "name": "other"}


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"default_volume_type": ["fast"]}, "must be a volume type's name or id"),
        ({"default_types": [{"project_id": "p"}]}, "volume_type_id is required"),
        ({"default_volume_typ": "fast"}, "Did you mean default_volume_type"),
    ],
)
def test_a_mistake_is_named(data, message):
    with pytest.raises(UserError, match=message):
        Inventory().extended(data)
