"""Later calls see what earlier ones made."""

import pytest

from tests.support.heat import broken, results, said

OWN_FLAVOR = """
    resources:
      server:
        type: OS::Nova::Server
        properties: {{flavor: {reference}, image: cirros-0.6}}
      flavor:
        type: OS::Nova::Flavor
        properties:
          ram: 512
          vcpus: 1
          {more}
"""
DISKLESS = 'extra_specs: {"admission:local_disks": "false"}'


def own_flavor(more, reference="{get_resource: flavor}"):
    return OWN_FLAVOR.format(reference=reference, more=more)


def test_a_server_gets_the_extra_specs_of_the_stacks_flavor(run):
    report = run(own_flavor(DISKLESS))
    assert results(report) == [
        ("flavor", "flavor-create", "allowed"),
        ("flavor", "flavor-update", "allowed"),
        ("server", "boot", "denied"),
    ]
    assert broken(report) == [(3, "local-disks/mapping-required")]


def test_the_stacks_flavor_is_found_by_its_id_and_with_a_warning_by_its_name(run):
    assert said(run(own_flavor("flavorid: mine", "mine"))) == []
    report = run(own_flavor("name: mine", "mine"))
    assert report.result == "allowed"
    assert said(report) == [
        (5, "warning", "Heat looks up the name mine before it has made flavor.")
    ]


def test_a_flavor_whose_id_is_taken_does_not_replace_the_one_that_has_it(run):
    clash = f"flavorid: '2'\n          {DISKLESS}"
    report = run(own_flavor(clash, "m1.small"))
    assert [rule for _, rule in broken(report)] == ["flavor-manage/id-is-free"]
    assert ("server", "boot", "allowed") in results(report)
    assert broken(run(own_flavor(clash)))[-1] == (3, "local-disks/mapping-required")


def test_a_server_on_a_denied_flavor_is_never_allowed(run):
    report = run(own_flavor("is_public: false"), token="demo-member")
    assert [(step.result, step.status) for step in report.steps] == [
        ("denied", 403),
        ("not-checked", None),
        ("not-checked", None),
    ]
    assert broken(report) == [(6, "flavor-manage/role-required")]


def test_a_server_on_a_denied_flavor_still_shows_its_own_denial(run):
    report = run(own_flavor(DISKLESS), token="demo-member")
    assert broken(report)[-1] == (3, "local-disks/mapping-required")


def test_denied_extra_specs_point_at_their_line_and_stop_the_server(run):
    report = run(own_flavor('extra_specs: {"resources:VGPUS": 1}'))
    assert [step.result for step in report.steps] == ["allowed", "denied", "not-checked"]
    assert [line for line, _ in broken(report)] == [11]


def test_a_yaml_boolean_in_extra_specs_is_refused_as_nova_would(run):
    report = run(own_flavor('extra_specs: {"hw:mem_encryption": on}'))
    assert broken(report) == [(11, "request")]


def test_a_flavor_given_only_to_others_cannot_be_booted(run):
    text = own_flavor("is_public: false\n          tenants: [1ab04c8e7d2f4b3a9e6c5d0f8a7b2c41]")
    rules = ["id: r, operations: [boot], require: flavor.vcpus > 0"]
    assert results(run(text, rules=rules, token="demo-member"))[-1][2] == "denied"
    assert run(text, rules=rules).result == "allowed"


def test_a_name_that_the_stack_has_taken_is_a_conflict(run):
    report = run(
        """
        resources:
          a: {type: OS::Nova::Flavor, properties: {name: twin, ram: 512, vcpus: 1}}
          b: {type: OS::Nova::Flavor, properties: {name: twin, ram: 512, vcpus: 1}}
          c: {type: OS::Nova::Flavor, properties: {ram: 512, vcpus: 1}}
          d: {type: OS::Nova::Flavor, properties: {ram: 512, vcpus: 1}}
        """
    )
    assert [step.status for step in report.steps] == [None, 409, None, None]


@pytest.mark.parametrize(
    ("volume", "result"),
    [
        ("image: ubuntu-24.04, size: 20", "allowed"),
        ("image: ubuntu-24.04, size: 21", "denied"),
        ("image: cirros-0.6, size: 20", "denied"),
        ("size: 20", "denied"),
        ("snapshot_id: cccccccc-0000-4000-8000-000000000001", "allowed"),
        ("source_volid: bbbbbbbb-0000-4000-8000-000000000001, size: 30", "denied"),
        ("backup_id: b, size: 20", "not-checked"),
        ("image: ubuntu-24.04, size: {get_file: size.txt}", "not-checked"),
    ],
)
def test_the_stacks_volume_as_a_root_disk(run, volume, result):
    report = run(
        f"""
        resources:
          s:
            type: OS::Nova::Server
            properties:
              flavor: diskless.small
              block_device_mapping: [{{device_name: vda, volume_id: {{get_resource: v}}}}]
          v: {{type: OS::Cinder::Volume, properties: {{{volume}}}}}
        """,
        rules=[
            "id: image, operations: [boot], require: image.name == 'ubuntu-24.04'",
            "id: size, operations: [boot], each: {d: boot.disks}, require: d.size_gb <= 20",
        ],
    )
    assert results(report) == [("s", "boot", result)]


def test_other_writes_are_unchecked_only_when_a_rule_governs_them(run):
    text = """
        resources:
          key: {type: OS::Nova::KeyPair, properties: {name: k}}
    """
    assert run(text).result == "allowed"
    assert said(run(text, rules=["id: freeze, operations: [any], require: 'false'"])) == [
        (
            3,
            "not-checked",
            "Heat also calls Nova for OS::Nova::KeyPair, and p/freeze would judge that.",
        )
    ]
