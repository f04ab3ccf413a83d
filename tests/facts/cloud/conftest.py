import pytest

from tests.facts.cloud.stand_in import running_stand_in
from webhook.facts.cloud import Cloud


class Clock:
    now = 1000.0

    def __call__(self):
        return self.now


@pytest.fixture
def stand_in():
    with running_stand_in() as running:
        yield running


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
async def cloud(stand_in, clock):
    """Its cache ages only when a test moves the clock, and its deadline is far off."""
    async with Cloud(stand_in.account, timeout=60, clock=clock) as connected:
        yield connected
