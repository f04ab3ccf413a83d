"""What a test puts in front of Cinder or Neutron sees every call, Nova's own included."""

import json
from urllib.parse import urlsplit

import pytest

from tests.cloud.lookups import boot, nova
from tests.cloud.rig.seed import seed_id
from tests.cloud.rig.tap import Tap

# Like the admission filter, it waits for a read of the same service before it lets a write pass.
LOOKING_FILTER = """
import webob

def factory(global_conf, lookup):
    def around(app):
        def looking(environ, start_response):
            headers = {"X-Auth-Token": environ["HTTP_X_AUTH_TOKEN"]}
            if environ["REQUEST_METHOD"] == "GET":
                return app(environ, start_response)
            found = str(webob.Request.blank(lookup, headers=headers).send().status_int)
            return app(environ, lambda s, h, *_: start_response(s, [*h, ("Lookup", found)]))
        return looking
    return around
"""


@pytest.mark.parametrize("has_service_token", [False, True])
def test_novas_own_calls_go_through_the_front(networked_cloud, has_service_token):
    cloud = networked_cloud
    if not has_service_token:
        cloud.send_no_service_token()
    cinder, neutron = (urlsplit(cloud.backend_urls[each]) for each in ("block-storage", "network"))
    with Tap(cinder.port) as volumes, Tap(neutron.port) as networks:
        cloud.put_in_front("block-storage", f"http://127.0.0.1:{volumes.port}{cinder.path}")
        cloud.put_in_front("network", f"http://127.0.0.1:{networks.port}")
        server = boot(cloud, networks=[{"uuid": seed_id("f", 1)}])
        attachment = {"volumeAttachment": {"volumeId": seed_id("b", 2)}}
        nova(cloud, "member", "POST", f"/servers/{server}/os-volume_attachments", attachment)
        posts = [
            next(each for each in tap.take_requests() if each.method == "POST")
            for tap in (volumes, networks)
        ]

    assert [list(json.loads(each.body)) for each in posts] == [["attachment"], ["port"]]
    assert ["x-service-token" in each.headers for each in posts] == [has_service_token] * 2
    assert cloud.volumes()[seed_id("b", 2)]["status"] == "in-use"


@pytest.mark.parametrize(
    ("service_type", "composite", "api", "path", "body", "status"),
    [
        ("block-storage", "openstack_volume_api_v3", "apiv3", "/v3/volumes",
         {"volume": {"size": 1}}, 202),
        ("network", "neutronapi_v2_0", "extensions neutronapiapp_v2_0", "/v2.0/networks",
         {"network": {}}, 201),
    ],
)  # fmt: skip
def test_a_paste_filter_can_wait_for_a_read_of_its_own_service(
    cloud, tmp_path, service_type, composite, api, path, body, status
):
    (tmp_path / "looking.py").write_text(LOOKING_FILTER)
    pipeline = f"request_id authtoken keystonecontext looking {api}"
    sections = {
        f"composite:{composite}": {"keystone": pipeline, "keystone_nolimit": pipeline},
        "filter:looking": {
            "paste.filter_factory": "looking:factory",
            "lookup": cloud.urls[service_type] + path,
        },
    }
    cloud.put_in_front(service_type, cloud.serve_pipeline(sections, tmp_path, service_type))

    reply = cloud.call_service("member", service_type, "POST", path, json=body)

    assert (reply.status, reply.headers["Lookup"]) == (status, "200")
    cloud.reset()
    assert (
        "Lookup" not in cloud.call_service("member", service_type, "POST", path, json=body).headers
    )
