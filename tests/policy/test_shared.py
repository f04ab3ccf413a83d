import pytest

from tests.support.logs import HUGE, boot, decision
from tests.support.policies import document, policy
from webhook.judge import Judge
from webhook.model import LoadError
from webhook.policy import load_texts, restore

SHARED = document(
    "Shared",
    """name: site
data: {labs: [lab], limit: 8}
variables:
  in_lab: request.project_id in shared.labs
  is_large: flavor.vcpus > shared.limit
  is_boot: operation == 'boot'""",
)
EXCEPTION = "name: e\nrules: [team]\nreason: r\nexpires: 2999-01-01\n"
TUNED = """name: team
params: {projects: [none]}
rules: [{id: r, operations: [boot], require: request.project_id in params.projects}]"""


def loaded(*texts, engine=None):
    return load_texts({f"{number}.yaml": text for number, text in enumerate(texts)}, engine)


@pytest.mark.parametrize(
    "texts",
    [
        [policy("when: shared.is_large && shared.is_boot\nrequire: shared.in_lab")],
        [
            policy("require: '!shared.is_large'"),
            document("Exception", EXCEPTION + "when: shared.in_lab"),
        ],
        [policy("require: 'false'"), document("Exception", EXCEPTION + "projects: ${shared.labs}")],
        [
            document("Policy", TUNED),
            document("Config", "policy: team\nparams:\n  projects: ${shared.labs}"),
        ],
    ],
)
def test_a_list_is_written_once(engine, texts):
    policies = loaded(*texts, SHARED, engine=engine)
    for each in (
        policies,
        restore(policies.snapshot(), engine),
        policies.with_params({"team": {}}),
    ):
        verdicts = [decision(boot(HUGE, project=p), Judge(each)).verdict for p in ("lab", "web")]
        assert [verdict.allowed for verdict in verdicts] == [True, False]
        assert each.hash == policies.hash
    assert loaded(*texts, SHARED.replace("[lab]", "[web]")).hash != policies.hash


@pytest.mark.parametrize(
    ("texts", "said"),
    [
        ([policy("require: shared.lab == []")], r"0\.yaml.*shared.lab is not declared"),
        ([policy("require: shared.limit == 'x'")], "cannot compare"),
        (
            [
                policy("resource: server\nrequire: shared.is_large").replace(
                    "    operations: [boot]\n", ""
                )
            ],
            "cannot read flavor",
        ),
        (
            [policy("require: true"), document("Shared", "name: b\ndata: {labs: []}")],
            "declared twice",
        ),
        (
            [
                policy("require: true"),
                document("Shared", "name: b\nvariables: {a: shared.b, b: shared.a}"),
            ],
            "endlessly",
        ),
        (
            [policy("require: true"), document("Shared", "name: b\nvariables: {a: params.x}")],
            r"1\.yaml.*unknown variable params",
        ),
        (
            [
                document("Policy", TUNED),
                document("Config", "policy: team\nparams:\n  projects: ${shared.lab}"),
            ],
            "Did you mean labs",
        ),
    ],
)
def test_a_mistake_is_reported_where_it_is(texts, said):
    with pytest.raises(LoadError, match=said):
        loaded(*texts, SHARED)
