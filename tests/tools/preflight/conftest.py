import textwrap

import pytest

from webhook import policy
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.tools.preflight import preflight


@pytest.fixture(scope="session")
def pack():
    return policy.load(["builtin"])


@pytest.fixture(scope="session")
def sample():
    return load_inventory([])


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    return write


@pytest.fixture
def run(write, pack, sample):
    """Preflight a template, whose text starts on line 2. `rules` stand in for the pack."""

    def run(text, *, rules=None, more="", engine=None, token="demo-admin", facts=None, **options):
        path = write("stack.yaml", "heat_template_version: wallaby" + textwrap.dedent(text))
        policies = pack
        if rules:
            head = "apiVersion: nova-admission/v2\nkind: Policy\nname: p\nrules:\n"
            body = "".join(f"- {{message: denied, {rule}}}\n" for rule in rules)
            policies = policy.load_texts({"p.yaml": head + body + more}, engine)
        inventory = sample.extended(facts) if facts else sample
        return preflight(path, Judge(policies), inventory, sample.identify(token), **options)

    return run
