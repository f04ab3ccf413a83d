"""The calls are those that Heat makes, and what Heat would refuse first is said."""

import json
from pathlib import Path

import pytest

from tests.support.heat import broken, results, said, servers
from webhook.judge import Judge
from webhook.tools.preflight import preflight
from webhook.tools.preflight.values import made_up_id

DATA = Path(__file__).with_name("data")


def test_the_calls_equal_those_recorded_from_heat(pack, sample):
    caller = sample.identify("demo-admin")
    report = preflight(DATA / "calls.yaml", Judge(pack), sample, caller, stack_name="demo")
    calls = {}
    for step in report.steps:
        text = json.dumps([step.path.removeprefix("/v2.1"), step.body])
        text = text.replace(f"demo-{step.resource}-xxxxxxxxxxxx", "GENERATED")
        text = text.replace(made_up_id(step.resource), "NEW").replace(caller.project_id, "PROJECT")
        calls.setdefault(step.resource, []).append(json.loads(text))
    assert calls == json.loads((DATA / "calls.json").read_text())
    assert said(report) == []


def test_older_spellings_mean_the_same(run):
    template = """
        parameters:
          ram: {{type: {type}, default: 512, constraints: {constraints}}}
        resources:
          f:
            type: OS::Nova::Flavor
            properties: {{{id}: x1, {ram}: {{get_param: ram}}, {disk}: 9, vcpus: 1}}
    """
    limit = "{range: {max: 256}, description: Too big.}"
    spelt = template.format
    now = run(spelt(type="number", constraints=f"[{limit}]", id="flavorid", ram="ram", disk="disk"))
    then = run(
        spelt(type="integer", constraints=limit, id="flavor_id", ram="memory", disk="storage")
    )
    assert then.steps == now.steps
    assert then.steps[0].body["flavor"].items() >= {"id": "x1", "ram": 512, "disk": 9}.items()
    assert said(then) == said(now)
    assert [finding.hint for finding in then.findings] == ["Too big."]


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ("image: cirros-0.6", "The property flavor is required."),
        ("flavor: 1", "The server has neither an image nor a root volume."),
        ("flavor: 1, image: cirros-0.6, metdata: {}", "There is no property metdata."),
        ("flavor: 1, flavor_id: 2, image: cirros-0.6", "flavor_id and flavor are one property."),
        ("flavor: [1], image: cirros-0.6", "The property flavor must be text."),
        ("flavor: 1, image: cirros-0.6, networks: [a]", "Each item of networks must be a map."),
        (
            "flavor: 1, image: cirros-0.6, config_drive: 1",
            "The property config_drive must be true or false.",
        ),
        (
            "flavor: 1, image: cirros-0.6, block_device_mapping_v2: [{volume_id: v}]",
            "The server has more than one root disk.",
        ),
        (
            "flavor: 1, image: cirros-0.6, block_device_mapping_v2: [{volume_size: 1}]",
            "A mapping takes exactly one source.",
        ),
        (
            "flavor: 1, block_device_mapping: [{device_name: vda}]",
            "A mapping takes either volume_id or snapshot_id.",
        ),
        (
            "flavor: m1.smal, image: cirros-0.6",
            "There is no flavor m1.smal, or this project cannot see it.",
        ),
        (
            "flavor: lab.analysis, image: cirros-0.6",
            "There is no flavor lab.analysis, or this project cannot see it.",
        ),
    ],
)
def test_what_heat_would_refuse(run, properties, message):
    text = f"\nresources:\n  s: {{type: OS::Nova::Server, properties: {{{properties}}}}}"
    assert [m for _, kind, m in said(run(text, token="demo-member")) if kind == "invalid"] == [
        message
    ]


def test_a_name_that_two_images_share_is_not_guessed(run):
    twin = {"id": "aaaaaaaa-0000-4000-8000-000000000099", "name": "cirros-0.6"}
    report = run(
        """
        resources:
          s: {type: OS::Nova::Server, properties: {flavor: diskless.small, image: cirros-0.6}}
        """,
        facts={"images": [twin]},
    )
    assert said(report)[0] == (3, "invalid", "2 images are named cirros-0.6.")
    assert twin["id"] in next(iter(report.findings)).hint
    assert results(report) == [("s", "boot", "not-checked")]


def test_a_flavor_is_sought_by_id_before_name(run):
    report = run(
        """
        resources:
          s: {type: OS::Nova::Server, properties: {flavor: "2", image: cirros-0.6}}
        """,
        facts={"flavors": [{"id": "other", "name": "2", "vcpus": 1, "ram": 1, "disk": 1}]},
    )
    assert servers(report)[0]["flavorRef"] == "2"


def test_a_denial_points_at_the_mapping_though_the_client_puts_the_image_first(run):
    report = run(
        """
        resources:
          s:
            type: OS::Nova::Server
            properties:
              flavor: diskless.small
              image: cirros-0.6
              block_device_mapping_v2:
                - {volume_id: bbbbbbbb-0000-4000-8000-000000000002, boot_index: -1}
                - {swap_size: 512}
        """
    )
    assert broken(report) == [(8, "local-disks/root-is-volume"), (10, "local-disks/no-local-disk")]
