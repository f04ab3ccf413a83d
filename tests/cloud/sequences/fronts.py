"""Real proxies for Nova's own calls to Cinder and Neutron, none of which may be refused."""

import contextlib

from tests.cloud.rig.admission import serving
from tests.cloud.sequences.steps import SERVICE_TYPES


class Fronts:
    def __init__(self, cloud, proxies):
        self._cloud, self._proxies = cloud, proxies
        self._seen = set()

    @contextlib.contextmanager
    def in_place(self, has_service_token):
        if not has_service_token:
            self._cloud.send_no_service_token()
        for name, proxy in self._proxies.items():
            self._cloud.put_in_front(SERVICE_TYPES[name], proxy.url)
        yield
        for name in self._proxies:
            self._cloud.put_in_front(SERVICE_TYPES[name], None)
        self._cloud.send_service_token()

    def new_decisions(self):
        decisions = [each for proxy in self._proxies.values() for each in proxy.decisions()]
        new = [each for each in decisions if each["id"] not in self._seen]
        self._seen.update(each["id"] for each in new)
        return new


@contextlib.contextmanager
def running_fronts(cloud, policy_sources):
    flags = [flag for source in policy_sources for flag in ("--policies", source)]
    flags += ["--lookup-timeout", 120]
    with contextlib.ExitStack() as stack:
        proxies = {}
        for name, service_type in SERVICE_TYPES.items():
            upstream = ["--upstream", cloud.backend_urls[service_type], "--upstream-service", name]
            proxies[name] = stack.enter_context(serving(cloud, *flags, *upstream))
        yield Fronts(cloud, proxies)
