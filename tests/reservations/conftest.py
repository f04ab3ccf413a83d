import pytest

from tests.reservations.world import World


@pytest.fixture
def world(tmp_path):
    made = World(tmp_path)
    yield made
    made.desk.close()
