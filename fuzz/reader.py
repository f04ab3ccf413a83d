"""Fuzz the request reader with atheris, starting from the recorded Nova calls.

    pip install atheris
    python -m fuzz.reader -max_total_time=60

An input is a request line, header lines, an empty line and a body. Keep what it finds as a test
in tests/calls/.
"""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["webhook.calls", "webhook.facts"]):
    from tests.calls.invariants import check
    from tests.calls.support import DATA, NOVA
    from webhook.calls.envelope import from_document, parse_json
    from webhook.model import Call, UserError

CALLER = NOVA.tokens["admin"]
HEADERS = ("openstack-api-version", "content-type", "accept")
MOGAN_SEEDS = (
    b'POST /v1/flavors\n\n{"name": "a", "resources": {"CUSTOM_A": 1}, "disabled": false}',
    b'PATCH /v1/flavors/a\n\n[{"op": "replace", "path": "/name", "value": "b"}]',
    b'POST /v1/servers\n\n{"server": {"flavor_uuid": "a", "networks": [{"net_id": "b"}]}}',
)


def one_input(data: bytes) -> None:
    head, _, body = data.partition(b"\n\n")
    request_line, *lines = head.decode(errors="surrogateescape").split("\n")
    method, _, path = request_line.partition(" ")
    check(Call(method, path, dict(zip(HEADERS, lines, strict=False)), body), NOVA, CALLER)
    try:
        call = from_document(parse_json(body), server=path)
    except UserError:
        return
    check(call, NOVA, CALLER)


def seeds() -> list[bytes]:
    made = list(MOGAN_SEEDS)
    for line in (DATA / "observed.jsonl").read_text().splitlines():
        record = json.loads(line)
        headers = {name.lower(): value for name, value in record["headers"].items()}
        head = [f"{record['method']} {record['path']}", *(headers.get(n, " ") for n in HEADERS)]
        made.append("\n".join([*head, "", json.dumps(record.get("body"))]).encode())
    return [*made, b"\n\n" + line.encode()]  # a record is an envelope too


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds()):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], one_input)
        atheris.Fuzz()
