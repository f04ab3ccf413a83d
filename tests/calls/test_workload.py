"""Only a small call is judged on the event loop."""

import threading
import zlib

import orjson
import pytest

from tests.calls.support import SAMPLE, call, image
from webhook.audit.log import DecisionLog
from webhook.calls import read
from webhook.calls.workload import beside_others, with_lookups
from webhook.judge import Judge
from webhook.model import Caller, Facts, Gap
from webhook.model.facts import Subject
from webhook.policy import load

NOTHING = Facts(None, {}, {}, {})
RULES = {"found": [{"id": f"{n:036}"} for n in range(500)]}


def boot(**fields):
    asked = {"name": "vm", "flavorRef": "2", "imageRef": image(2), "networks": "none", **fields}
    return call("POST", "/v2.1/servers", {"server": asked})


class Answers:
    def __init__(self, answer):
        self.answer, self.threads = answer, []

    def look(self, kind, key, caller):
        self.threads.append(threading.get_ident())
        return self.answer


@pytest.mark.parametrize(
    ("sent", "answer", "lookups", "is_inline"),
    [
        (boot(min_count=1, max_count="2"), {"id": "2"}, 3, True),
        (boot(), Gap("unavailable", 503, "Not yet."), 3, True),
        (boot(max_count="x"), {}, 1, True),
        (boot(max_count="500"), {}, 1, False),
        (boot(min_count=500), {}, 1, False),
        (boot(tags=[f"tag-{n}" for n in range(500)]), {}, 1, False),
        (boot(), RULES, 1, False),
        (boot(), {"id": "a" * 36}, 500, False),
        (boot(), {"name": "\ud800"}, 1, False),
        (call("DELETE", "/v2.0/networks/n")._replace(service="neutron"), {}, 1, False),
    ],
)
async def test_a_large_call_or_large_facts_leave_the_event_loop(sent, answer, lookups, is_inline):
    request, here = read(sent), threading.get_ident()

    def gather(source):
        answers = {f"k/{n}": source.look("k", str(n), Caller()) for n in range(lookups)}
        return NOTHING._replace(answers=answers), threading.get_ident()

    facts, thread = await with_lookups(request, Answers(answer), gather)
    assert list(facts.answers.values()) == [answer] * lookups
    assert (thread == here) is is_inline
    assert (await beside_others(request, facts, threading.get_ident) == here) is is_inline


async def test_pending_calls_leave_the_event_loop():
    facts = NOTHING._replace(pending=[{"id": "req-1", "operation": "boot"}])
    assert await beside_others(read(boot()), facts, threading.get_ident) != threading.get_ident()


async def test_a_call_that_begins_again_in_a_thread_gets_the_same_verdict():
    specs = {f"key{n}": "v" * 100 for n in range(100)} | {"admission:local_disks": "false"}
    flavor = {"id": "2", "name": "f", "vcpus": 1, "ram": 512, "disk": 0, "extra_specs": specs}
    inventory, judge = SAMPLE.extended({"flavors": [flavor]}), Judge(load(["builtin"]))
    decision = await judge.judge_in_worker(boot(), inventory)
    assert decision.verdict.status == 400
    assert decision.verdict == judge.judge(boot(), inventory).verdict


async def test_the_record_of_a_call_on_many_things_has_the_checksum_of_all_of_them(tmp_path):
    judge = Judge(load(["builtin"]))
    decision = judge.judge(boot(), SAMPLE)
    values = [{"server": {"name": f"s{n}", "id": "é"}} for n in range(50)]
    facts = decision.facts._replace(subjects=[Subject(NOTHING._replace(values=v)) for v in values])
    with DecisionLog(tmp_path) as log:
        await log.commit(decision._replace(facts=facts), judge.policies)
    (file,) = tmp_path.glob("decisions-*.jsonl")
    whole = orjson.dumps(["boot", facts.values, *values], option=orjson.OPT_SORT_KEYS)
    assert orjson.loads(file.read_bytes())["reading"] == f"{zlib.crc32(whole):08x}"
