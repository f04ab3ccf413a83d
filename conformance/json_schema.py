"""Run the JSON Schema Test Suite's required cases: python -m conformance.json_schema CHECKOUT

Each schema is loaded as a rule's. It exits 1 if one that loads gives a wrong result.
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from webhook.model import Json, LoadError
from webhook.policy import load_texts
from webhook.policy.rule_schema import RuleSchema

DRAFTS = {"draft2020-12": None, "draft7": "http://json-schema.org/draft-07/schema#"}
_UNCHECKED = "is only an annotation by default"  # such a case wants a wrong format to pass


def _categories(schema: Json, cases: list[Json]) -> Iterator[str]:
    rule = {"id": "r", "operations": ["boot"], "schema": "s.schema.json"}
    policy = {"apiVersion": "nova-admission/v2", "kind": "Policy", "name": "p", "rules": [rule]}
    try:
        (loaded,) = load_texts(
            {"p.json": json.dumps(policy), "s.schema.json": json.dumps(schema)}
        ).rules
    except LoadError as error:
        reason = re.sub(r"(\$\w+|keyword|expression:) \S+", r"\1", error.diagnostics[0].message)
        yield from [f"refused: {reason}"] * len(cases)
        return
    validator = RuleSchema(loaded.schema)
    for case in cases:
        is_right = (not list(validator.problems_in_body(case["data"]))) == case["valid"]
        if not is_right:
            print(f"WRONG: {json.dumps(schema)}\n    {case}")
        yield "passed" if is_right else "WRONG"


def main(checkout: Path) -> int:
    wrong = 0
    for draft, dialect in DRAFTS.items():
        counts: Counter[str] = Counter()
        for path in sorted((checkout / "tests" / draft).glob("*.json")):
            for group in json.loads(path.read_text()):
                schema = group["schema"]
                if path.stem == "vocabulary":
                    counts[f"left out: {path.stem}"] += len(group["tests"])
                    continue
                if dialect and isinstance(schema, dict):
                    schema = {"$schema": dialect, **schema}
                cases = [case for case in group["tests"] if _UNCHECKED not in case["description"]]
                counts["left out: formats are checked"] += len(group["tests"]) - len(cases)
                counts.update(_categories(schema, cases))
        print(draft, *(f"{count:6} {name}" for name, count in counts.most_common()), sep="\n")
        wrong += counts["WRONG"]
    return int(wrong > 0)


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
