import pytest

from tests.calls.support import call
from webhook.calls import read
from webhook.model import READ

BOOT = {"server": {"flavorRef": "1"}}


@pytest.mark.parametrize(
    "path",
    [
        "/v2.1/servers",
        "/v2/servers",
        "/v2.1/0a-1b/servers",
        "//v2.1///servers",
        "/v2.1%2F%73ervers%0A",
        "/v2.1/os-volumes_boot",
        "/servers",
        "/0a1b/servers",
        "/compute/v2.1/servers",
        "https://nova.example.com:8774/v2.1/servers?a=b",
    ],
)
def test_spellings_of_a_boot(path):
    request = read(call("POST", path, BOOT))
    assert (request.operation, request.path, request.fault) == ("boot", "/servers", None)


@pytest.mark.parametrize(
    ("method", "path"),
    [
        ("POST", "/v2.1/servers/"),
        ("POST", "/v2.1/Servers"),
        ("POST", "/v2.1/servers.json"),
        ("POST", "/v2.1/servers;a"),
        ("POST", "/v2.1/servers%0A%0A"),
        ("POST", "/v2.1/%2573ervers"),
        ("POST", "/v2.1/os-keypairs/../servers"),
        ("POST", "/v2.1/os-keypairs/%2e%2e/servers"),
        ("POST", "/v2.1/servers/1/Action"),
        ("POST", "/v2.1/demo/servers"),
        ("POST", "/v3/servers"),
        ("POST", "/nova/v2.1/servers"),
        ("POST", "/os-compute/v2.1/servers"),
        ("POST", "/os-compute/servers"),
        ("POST", "/images/v2.1/servers"),
        ("POST", "/v2.1/os-nothing"),
        ("POST", "/v2.1/servers/1/os-nothing"),
        ("GET", "/os-compute/v2.1/os-hosts/h/reboot"),
        ("GET", "/compute/os-hosts/h/startup"),
        ("GET", "/v2.1/os-hosts/h/x/../shutdown"),
        ("GET", "/v2.1/os-hosts/h/reboot#a"),
        ("GET", "/nova/v2.1/flavors/1?_method=DELETE"),
        ("POST", "/v1/flavors.json"),
        ("POST", ""),
        ("PUT", "/v2.1/servers"),
        ("PUT", "/v2.1/servers?%5Fmethod=POST"),
        ("DELETE", "/v2.1/flavors/1/os-extra_specs/a#b"),
        ("GET", "/v2.1/flavors/1?_method=DELETE#a"),
        pytest.param("GET", "/v2.1/flavors/1?_method=DELETE" + "&a" * 9000, id="long-query"),
        ("DELETE", "/v2.1/flavors/1?_method=GET&a=\udcff"),
    ],
)
def test_a_write_that_matches_no_route_is_refused(method, path):
    fault = read(call(method, path, BOOT)).fault
    assert (fault.kind, fault.status) == ("refused", 400)


@pytest.mark.parametrize("path", ["/v2.1/images/", "/v2.1/servers/", "/v2/os-volumes/"])
def test_a_delete_with_an_empty_id_gets_novas_404(path):
    assert read(call("DELETE", path)).fault[:2] == ("refused", 404)


@pytest.mark.parametrize(
    ("method", "query", "operation"),
    [
        ("GET", "_method=delete", "flavor-delete"),
        ("GET", "a=b;_method=DELETE", "flavor-delete"),
        ("GET", "_method=GET&_method=DEL%45TE", "flavor-delete"),
        ("GET", "%5Fmethod=DELETE&x_method", "flavor-delete"),
        ("GET", "%5Fmethod=DELETE", READ),
        ("GET", "_method=DELETE&_method=", READ),
        ("DELETE", "_method=GET", READ),
        ("DELETE", "%5Fmethod=GET", "flavor-delete"),
        ("DELETE", "_method=GET&_method=", "flavor-delete"),
        ("DELETE", "_method=GET&a=%ff", "flavor-delete"),
    ],
)
def test_method_override(method, query, operation):
    request = read(call(method, f"/v2.1/flavors/1?{query}"))
    assert (request.operation, request.fault) == (operation, None)


@pytest.mark.parametrize(
    ("method", "path", "operation", "target"),
    [
        ("HEAD", "/anything/", READ, ""),
        ("GET", "/v2.1/os-hosts/h/shutdown", "host-manage", ""),
        ("HEAD", "/v2/0a1b/os-hosts/h/%72eboot", "host-manage", ""),
        ("GET", "/v2.1/os-hosts/reboot", READ, ""),
        ("POST", "/v2.1/os-cloudpipe", "removed-api", ""),
        ("DELETE", "/v2.1/os-keypairs/v2", "keypair-delete", ""),
        ("DELETE", "/v2.1/servers/s", "server-delete", "s"),
        ("PUT", "/v2.1/servers/s/tags/a", "server-tags", "s"),
        ("POST", "/v2.1/servers/s/os-volume_attachments", "volume-attach", "s"),
        ("POST", "/v2.1/os-aggregates/1/action", "aggregate-manage", ""),
        ("DELETE", "/v2.1/servers/s/metadata/k", "server-metadata", "s"),
        ("DELETE", "/v2.1/flavors/a%20b/os-extra_specs/k", "flavor-update", "a b"),
        ("DELETE", "/v1/flavors/f/", "flavor-delete", "f"),
        ("PUT", "/v1/servers/s/states/power", "other", "s"),
    ],
)
def test_calls_with_no_body(method, path, operation, target):
    request = read(call(method, path))
    assert (request.operation, request.target, request.fault) == (operation, target, None)


@pytest.mark.parametrize(
    ("path", "headers", "expected"),
    [
        ("/v2.1/servers", {}, 1),
        ("/v2.1/servers", {"version": "latest"}, 104),
        ("/v2.1/servers", {"version": "2.01"}, 1),
        ("/v2.1/servers", {"version": "2.5, volume 3.9, COMPUTE 2.9"}, 9),
        ("/v2.1/servers", {"openstack_api_version": "compute\udca02.77"}, 77),
        ("/v2.1/servers", {"x_openstack_nova_api_version": "2.5, 2.10"}, 10),
        ("/v2.1/servers", {"version": "2.5", "x_openstack_nova_api_version": "2.9"}, 5),
        ("/v2.1/servers", {"version": "2.9", "accept": "a/b;version=2/x" + " " * 500}, 9),
        ("/v2/servers", {"version": "2.9"}, 1),
        ("/servers", {"version": "2.9", "content_type": "application/json;version=2/x"}, 1),
        ("/servers", {"version": "2.9", "accept": '*/*; "version" = "\\2/x"'}, 1),
        ("/servers", {"version": "2.9", "accept": "application/json;version=2.1/x"}, 9),
    ],
)
def test_microversion(path, headers, expected):
    assert read(call("POST", path, BOOT, **headers)).microversion == expected


def test_media_types_that_name_both_versions_are_refused():
    sent = call("POST", "/servers", BOOT, content_type="a;xversion=2/", accept="*/*;version=2.1/x")
    assert read(sent).fault.kind == "refused"
