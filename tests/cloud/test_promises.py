"""Nova builds what we allowed, though its calls to Neutron would not pass by themselves."""

from tests.cloud.rig.admission import serving
from tests.cloud.rig.seed import seed_id
from tests.support.policies import document, policy
from tests.support.serving import wait_for

PRIVATE, SHARED, OWN_PORT = seed_id("f", 1), seed_id("f", 2), seed_id("2", 1)
RULES = policy(
    f"""
    resource: server
    when: server.networks.exists(n, n.id == '{SHARED}')
    require: server.networks.exists(n, n.id == '{PRIVATE}')
    """,
    "resource: server\nrequire: size(server.ports) <= 2",
    "resource: server\nrequire: size(server.ports) == 0",
) + document(
    "Exception",
    """
    name: through-nova
    rules: [team/r3]
    when: request.service == 'nova'
    reason: Ports come only by calls to Nova.
    expires: 2099-01-01
    """,
)


def test_each_of_novas_steps_passes_and_a_users_own_does_not(networked_cloud, tmp_path):
    cloud = networked_cloud
    (tmp_path / "team.yaml").write_text(RULES)

    def proxy(service, url):
        flags = ("--policies", tmp_path / "team.yaml", "--lookup-timeout", 120)
        upstream = ("--upstream", url, "--upstream-service", service)
        return serving(cloud, *flags, *upstream, env={"TMPDIR": str(tmp_path)})

    with (
        proxy("nova", cloud.nova_url) as nova,
        proxy("neutron", cloud.backend_urls["network"]) as neutron,
    ):
        cloud.put_in_front("network", neutron.url)

        def send(method, path, body=None):
            path = f"/v2.1/servers{path}"
            reply = cloud.call("member", method, path, via=nova.url, json=body, version="2.96")
            assert reply.status < 300, reply.body
            cloud.settle()
            return reply.json if reply.body else None

        def to_neutron(method, path, body=None):
            return cloud.call_service("member", "network", method, f"/v2.0/{path}", json=body)

        def ports():
            return [p["id"] for p in to_neutron("GET", f"ports?device_id={server}").json["ports"]]

        # Nova makes the port on the shared network first, and then binds the other as itself.
        asked = {"name": "a", "flavorRef": "10", "imageRef": seed_id("a", 1)}
        asked["networks"] = [{"uuid": SHARED}, {"port": OWN_PORT}]
        server = send("POST", "", {"server": asked})["server"]["id"]
        assert send("GET", f"/{server}")["server"]["status"] == "ACTIVE"
        (made,) = set(ports()) - {OWN_PORT}

        send("DELETE", f"/{server}/os-interface/{made}")
        wait_for(lambda: ports() == [OWN_PORT], "the detach")
        by_hand = {"port": {"network_id": PRIVATE, "device_id": server}}
        assert to_neutron("POST", "ports", by_hand).status == 400
        send("POST", f"/{server}/os-interface", {"interfaceAttachment": {"net_id": PRIVATE}})
        assert len(ports()) == 2

        for action in ("shelve", "unshelve"):
            send("POST", f"/{server}/action", {action: None})
        assert send("GET", f"/{server}")["server"]["status"] == "ACTIVE"
        send("DELETE", f"/{server}")
        wait_for(lambda: ports() == [], "the delete")
        refused = [each["operation"] for each in neutron.decisions() if not each["allowed"]]
        assert refused == ["port-create"]
