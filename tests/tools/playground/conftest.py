import pytest

POLICY = """\
apiVersion: nova-admission/v2
kind: Policy
name: lab
silence: {can-be-undone: Only boots matter here.}
rules:
  - id: small
    operations: [boot]
    require: flavor.vcpus <= 1 || 'admin' in caller.roles
    message: ${boot.name} is too big.
"""
TEST = """\
apiVersion: nova-admission/v2
kind: Test
name: sizes
caller: {user_id: ada, project_id: lab, roles: [member]}
facts:
  flavors: [{id: big, name: big, vcpus: 9, ram: 512, disk: 1}]
cases:
  - name: a big one
    request: {server: {name: whale, flavorRef: big}}
    expect: {allowed: false}
  - name: at another time
    time: 2030-01-01
    request: {server: {name: whale, flavorRef: big}}
    expect: {allowed: false}
"""


@pytest.fixture
def folder(tmp_path):
    """An operator's folder, with one policy and its Test."""
    folder = tmp_path / "policies"
    (folder / "tests").mkdir(parents=True)
    (folder / "lab.yaml").write_text(POLICY)
    (folder / "tests" / "lab.yaml").write_text(TEST)
    return folder
