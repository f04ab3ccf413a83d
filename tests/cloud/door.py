"""A gateway under test, with a view of what the webhook and Nova each got."""

from tests.cloud.rig.seed import SERVERS

BEARING_HEADERS = ("content-type", "openstack-api-version", "x-auth-token", "x-storage-token")


class Door:
    def __init__(self, name, url, folder, tap, cloud):
        self.name, self.url, self.folder, self.tap, self.cloud = name, url, folder, tap, cloud

    def call(self, who, method, target, **more):
        """Send a call. `judged`, `webhook_said` and `passed` then tell what became of it."""
        for forget_earlier in (self.tap.take_requests, self.tap.take_answers):
            forget_earlier()
        self.cloud.received("compute")
        answer = self.cloud.call(who, method, target, via=self.url, **more)
        self.judged = [as_nova_call(request) for request in self.tap.take_requests()]
        self.webhook_said = self.tap.take_answers()
        # The webhook's own lookups go straight to Nova, under Nova's address.
        direct = self.cloud.nova_url.removeprefix("http://")
        self.passed = [
            one for one in self.cloud.received("compute") if one.headers["host"] != direct
        ]
        return answer

    def assert_nova_got_what_was_judged(self):
        if self.name == "paste-filter":
            return  # it is inside Nova, where `passed` cannot see
        (judged,), (passed,) = self.judged, self.passed
        assert passed.method == judged.method
        # Nova's web server drops extra leading slashes before the rig sees them.
        assert passed.target.lstrip("/") == judged.target.lstrip("/")
        assert passed.body == judged.body
        for name in BEARING_HEADERS:
            assert passed.headers.get(name) == judged.headers.get(name), name

    def new_servers(self):
        return [server for id_, server in self.cloud.truth().items() if id_ not in SERVERS]


def as_nova_call(request):
    target = request.target.removeprefix("/v1/forward")
    return request._replace(
        method=request.method if target else request.headers["x-forwarded-method"],
        target=target or request.headers["x-forwarded-uri"],
    )
