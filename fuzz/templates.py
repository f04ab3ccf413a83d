"""Fuzz message templates with atheris: any text gives diagnostics, or a denial on both engines.

An input is a template, then a line that becomes the server's name. Keep what it finds as a test
in tests/policy/.
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["webhook.policy", "webhook.cel", "webhook.documents"]):
    from webhook.calls.envelope import from_payload
    from webhook.facts.inventory import load_inventory
    from webhook.judge import Judge
    from webhook.model import LoadError
    from webhook.model.limits import MAX_MESSAGE_CHARS
    from webhook.policy import load_texts

SAMPLE = load_inventory([])
SEEDS = (
    "Flavor ${flavor.name} has ${flavor.vcpus * 2} vCPUs, $${not} ${ {'}': 1.5}['}'] }.",
    "${boot.disks.map(d, d.role + r'\\d')} ${get(boot.metadata, 'a', '\\u00e9')}\nvm",
    "${boot.name.split('').join('-').upperAscii()} ${boot.name.matches('^a+$') ? 1u : 0u}\na\x1b",
    "${request.body} ${sorted(flavor.resources)} ${sum([1, 2]) / 3 % 2} ${int(boot.name)}\n12",
    "${'%s %d'.format([boot.name, 1])} ${timestamp(0) + duration('1h')} ${b'a'} ${type(1)}\né",
)


def one_input(data: bytes) -> None:
    template, _, name = data.decode(errors="replace").rpartition("\n")
    rule = {"id": "r", "operations": ["boot"], "require": False, "message": template or name}
    policy = {"apiVersion": "nova-admission/v2", "kind": "Policy", "name": "p", "rules": [rule]}
    call = from_payload({"server": {"name": name, "flavorRef": "2"}})
    for engine in ("native", "portable"):
        try:
            policies = load_texts({"p.json": json.dumps(policy)}, engine)
        except LoadError as error:
            assert str(error)
            continue
        verdict = Judge(policies).judge(call, SAMPLE).verdict
        assert not verdict.allowed
        assert 0 < len(verdict.violations[0].message) <= MAX_MESSAGE_CHARS
        verdict.violations[0].message.encode()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS):
            Path(corpus, str(number)).write_text(seed)
        atheris.Setup([*sys.argv, corpus], one_input)
        atheris.Fuzz()
