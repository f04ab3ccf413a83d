import json

import jsonschema
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.policies import boot, document, judge, policy
from webhook import documents
from webhook.model import LoadError, UserError
from webhook.policy import PACK, editor_schema, load, load_texts, policy_files, restore

SMALL = policy("require: flavor.vcpus <= params.most", head="params: {most: 1}")


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def names(policies):
    return [item.name for item in policies.policies]


def test_folders_of_any_depth_without_hidden_files_or_schemas(tmp_path):
    files = {
        "a/b/one.YML": policy("require: true", name="one"),
        "two.json": json.dumps(documents.parse(policy("require: true", name="two"), "")[0][0].data),
        ".hidden.yaml": "- 7",
        ".git/x.yaml": "- 7",
        "body.schema.json": "{}",
        "one.yaml~": "- 7",
        "README.md": "- 7",
    }
    (write(tmp_path, files) / "a" / "loop").symlink_to(tmp_path)
    assert names(load([tmp_path, tmp_path / "two.json"])) == ["one", "two"]
    assert len(policy_files([tmp_path])) == 3


def test_a_configmap_holds_one_policy(tmp_path):
    write(tmp_path, {"..v1/p.yaml": SMALL})
    (tmp_path / "..data").symlink_to("..v1")
    (tmp_path / "p.yaml").symlink_to("..data/p.yaml")
    assert names(load([tmp_path])) == ["team"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("empty", "there is no policy file in this folder"),
        ("gone", "cannot read the policies: No such file or directory"),
        ("dangling", "cannot read the file: No such file or directory"),
    ],
)
def test_a_source_with_nothing_to_load_is_a_diagnostic(tmp_path, name, message):
    (tmp_path / "empty").mkdir()
    (tmp_path / "dangling").mkdir()
    (tmp_path / "dangling" / "p.yaml").symlink_to("nowhere")
    with pytest.raises(LoadError, match=message):
        load([write(tmp_path / "good", {"p.yaml": SMALL}), tmp_path / name])


def test_a_config_brings_in_the_shipped_policy_that_it_names():
    text = document("Config", "policy: local-disks\nparams:\n  # all commented out\nrules:")
    assert names(load_texts({"c.yaml": text})) == ["local-disks"]


def test_each_shipped_policy_is_in_the_file_of_its_name():
    assert names(load(["builtin"])) == sorted(path.stem for path in PACK.glob("*.yaml"))


@pytest.mark.parametrize(
    ("tuning", "modes"),
    [
        ("", ["audit", "deny", "warn"]),
        ("mode: Deny", ["deny", "deny", "warn"]),
        ("mode: audit", ["audit", "audit", "audit"]),
        ("mode: off\nrules: {r3: {mode: deny}}", ["off", "off", "deny"]),
    ],
)
def test_modes(tuning, modes):
    rules = ("require: true", "mode: deny\nrequire: true", "mode: WARN\nrequire: true")
    text = policy(*rules, head="mode: audit") + document("Config", f"policy: team\n{tuning}")
    assert [rule.mode for rule in load_texts({"p.yaml": text}).rules] == modes


def test_a_whole_number_will_do_for_a_double(engine):
    text = policy("require: flavor.rxtx_factor * params.f == 2.0", head="params: {f: 1.5}")
    loaded = load_texts(
        {"p.yaml": text + document("Config", "policy: team\nparams: {f: 2}")}, engine
    )
    assert judge(loaded, boot()).verdict.allowed


def test_the_hash_follows_meaning_not_layout():
    other = policy("require: true", name="other")
    plain = load_texts({"a.yaml": SMALL, "b.yaml": other})
    moved = load_texts(
        {"z.yaml": f"# note\n{other}{SMALL.replace('[boot]', '[ BOOT ]')}"}, "portable"
    )
    assert plain.hash == moved.hash
    assert plain.with_params({"team": {"most": 2}}).hash != plain.hash
    assert plain.only(["team"]).hash == load_texts({"a.yaml": SMALL}).hash


def test_a_snapshot_needs_no_file(tmp_path):
    files = {
        "p/p.yaml": policy("schema: ../s.schema.json") + document("Config", "policy: local-disks"),
        "s.schema.json": '{"properties": {"server": {"required": ["metadata"]}}}',
    }
    loaded = load([write(tmp_path, files) / "p"])
    assert [path.resolve() for path in loaded.schema_files] == [tmp_path / "s.schema.json"]
    (tmp_path / "s.schema.json").unlink()
    restored = restore(json.loads(json.dumps(loaded.snapshot(), sort_keys=True)))
    verdict = judge(restored, boot("101")).verdict
    assert verdict == judge(loaded, boot("101")).verdict
    assert [v.rule for v in verdict.violations] == ["local-disks/mapping-required", "team/r1"]


def test_a_diagnostic_in_a_schema_file_is_at_its_own_line():
    files = {"p.yaml": policy("schema: s.schema.json"), "s.schema.json": '{\n "type": 7}'}
    with pytest.raises(LoadError, match=r"^s\.schema\.json:2:10: invalid JSON Schema"):
        load_texts(files)


def test_a_snapshot_of_a_later_format_is_refused():
    with pytest.raises(UserError, match="has format 2"):
        restore({"format": 2, "documents": []})


def test_the_editor_schema_takes_the_pack_and_refuses_a_typo():
    validator = jsonschema.Draft202012Validator(editor_schema())
    found = [d.data for path in policy_files(["builtin"]) for d in documents.load(path)[0]]
    assert {data["kind"] for data in found} == {"Policy", "Test"}
    assert all(validator.is_valid(data) for data in found)
    assert not any(validator.is_valid({**data, "mesage": "m"}) for data in found)


WHOLE = (
    policy(
        "each: {d: boot.disks}\nwhen: variables.v\nrequire: 2 < params.p\nmessage: ${d.role}",
        "schema: {properties: {a: {pattern: x}}, anyOf: [{$ref: '#/properties/a'}]}\nstatus: 409",
        head="params: {p: 1}\nparam_schemas: {p: {minimum: 0}}\nvariables: {v: true}\nmode: warn",
    )
    + document("Config", "policy: team\nparams: {p: 2}\nrules: {r1: {mode: deny}}")
    + document("Exception", "name: e\nrules: [team]\nusers: [u]\nreason: r\nexpires: 2031-01-01")
)


def _slots(value):
    for key in range(len(value)) if isinstance(value, list) else value:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from _slots(value[key])


@settings(max_examples=300)
@given(st.data(), st.sampled_from([None, 0, 1.5, True, "", "x y", [], [None], [{}], {}, {"a": []}]))
@pytest.mark.slow
def test_a_wrong_value_anywhere_is_a_diagnostic_or_a_verdict_never_a_crash(data, wrong):
    parts = [found.data for found in documents.parse(WHOLE, "")[0]]
    slots = list(_slots(parts))
    owner, key = slots[data.draw(st.integers(0, len(slots) - 1))]
    owner[key] = wrong
    try:
        loaded = load_texts({"p.yaml": "\n---\n".join(map(json.dumps, parts))})
    except LoadError as error:
        assert all(
            diagnostic.file == "p.yaml" and diagnostic.message for diagnostic in error.diagnostics
        )
    else:
        assert judge(loaded, boot()).verdict.policy_set == restore(loaded.snapshot()).hash
