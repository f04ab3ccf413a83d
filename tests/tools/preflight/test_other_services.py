"""What a stack asks of Cinder and Neutron is judged, or else reported as not checked."""

import pytest

SMALL = "id: small, resource: volume, require: volume.size_gb <= 50"
ENCRYPTED = "id: encrypted, resource: volume, require: volume.encrypted"
UNKNOWN = "{get_file: x}"


def volume(properties):
    return f"\nresources:\n  data: {{type: 'OS::Cinder::Volume', properties: {{{properties}}}}}\n"


def boot(size):
    return f"""
    resources:
      web:
        type: OS::Nova::Server
        properties:
          name: web
          flavor: m1.small
          block_device_mapping_v2: [{{image: ubuntu-24.04, boot_index: 0, volume_size: {size}}}]
    """


@pytest.mark.parametrize(
    ("text", "rule", "result"),
    [
        (volume("size: 50"), SMALL, "allowed"),
        (volume("size: 51"), SMALL, "denied"),
        (volume(f"size: {UNKNOWN}"), SMALL, "not-checked"),
        (volume(f"size: 51, name: {UNKNOWN}"), SMALL, "denied"),
        (volume("size: 1, volume_type: luks"), ENCRYPTED, "allowed"),
        (volume("size: 20, image: ubuntu-24.04"), ENCRYPTED, "denied"),
        (volume(f"size: 1, volume_type: {UNKNOWN}"), ENCRYPTED, "not-checked"),
        (volume("backup_id: b"), ENCRYPTED, "not-checked"),
        (boot(50), SMALL, "allowed"),
        (boot(51), SMALL, "denied"),
        (boot(UNKNOWN), SMALL, "not-checked"),
    ],
)
def test_a_volume_rule_judges_a_stack(run, text, rule, result):
    assert run(text, rules=[rule]).result == result


def test_a_volume_that_no_rule_judges_is_no_call_of_the_report(run):
    assert run(volume("size: 51")).steps == []
