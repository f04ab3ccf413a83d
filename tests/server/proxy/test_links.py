import asyncio
import itertools
import json

from hypothesis import given
from hypothesis import strategies as st

from webhook.server.proxy.links import Links

LINKS = Links(["http://nova:8774", "http://gate/compute", "https://gate"], "https://gate")
URLS = {
    "http://nova:8774/v2.1/servers/1": "https://gate/v2.1/servers/1",
    "http://nova:8774": "https://gate",
    "http://gate/compute/v2.1/flavors?marker=1": "https://gate/v2.1/flavors?marker=1",
    "http://nova:87740/v2.1": "http://nova:87740/v2.1",
    "http://gate/computer": "http://gate/computer",
    "http://docs.example/?from=http://nova:8774/": "http://docs.example/?from=http://nova:8774/",
}
USERS_TEXT = {"name": '"href": "http://nova:8774/', 'a"href': "http://nova:8774/"}


def test_only_our_roots_are_replaced():
    assert {url: LINKS.in_url(url) for url in URLS} == URLS


@given(st.lists(st.integers(1, 60), min_size=1), st.sampled_from([(", ", ": "), (",", ":")]))
def test_a_stream_is_mended_however_it_is_cut(sizes, separators):
    def document(urls):
        data = [{"href": url, "rel": "self", **USERS_TEXT} for url in urls]
        return json.dumps(data, separators=separators).encode()

    async def pieces():
        rest = document(URLS)
        for size in itertools.cycle(sizes):
            yield rest[:size]
            if not (rest := rest[size:]):
                return

    async def mended():
        return b"".join([chunk async for chunk in LINKS.in_stream(pieces())])

    assert asyncio.run(mended()) == document(URLS.values())
