"""Open the HTML report of 100,000 changed requests in Chromium, and filter it.

    python -m benchmarks.report [REQUESTS]

Each time runs until the browser has drawn the result. It exits 1 if a target is missed.
"""

import shutil
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from benchmarks.commands import COMMAND
from webhook.audit.log import DecisionLog
from webhook.facts.inventory import load_inventory
from webhook.judge import Judge
from webhook.model import Call, Caller
from webhook.policy import load

MAX_OPEN_MS, MAX_FILTER_MS = 3000, 200
IMAGE = "aaaaaaaa-0000-4000-8000-000000000001"
CANDIDATE = """
apiVersion: nova-admission/v2
kind: Policy
name: names
rules:
  - id: prefix
    operations: [boot]
    require: boot.name.startsWith('prod-')
    message: The name ${boot.name} must start with prod-.
  - id: short
    mode: audit
    operations: [boot]
    require: size(boot.name) <= 11
    when: boot.name.endsWith('0')
"""


def write_report(folder: Path, count: int) -> Path:
    """Every request has its own name and message. There are 2,000 users in 500 projects."""
    judge, inventory = Judge(load(["builtin"])), load_inventory([])
    start = datetime(2026, 3, 1, tzinfo=UTC)
    with DecisionLog(folder / "log") as log:
        for n in range(count):
            server = {"name": f"server-{n}", "flavorRef": "2", "imageRef": IMAGE}
            caller = Caller(f"user-{n % 2000}", f"project-{n % 500}", roles=("member",))
            call = Call("POST", "/v2.1/servers", {}, {"server": server}, caller)
            log.write(
                judge.judge(call, inventory, start + timedelta(seconds=n * 20)), judge.policies
            )
    (folder / "names.yaml").write_text(CANDIDATE)
    arguments = [str(folder / "log"), f"--policies={folder / 'names.yaml'}", "--format=html"]
    with (folder / "report.html").open("w") as output:
        subprocess.run([*COMMAND, "replay", *arguments], stdout=output, check=True)
    return folder / "report.html"


def milliseconds(page: Page, script: str) -> float:
    """By the page's own clock, from the start of the script until its result is drawn."""
    taken: float = page.evaluate(f"""async () => {{
        const started = performance.now();
        {script};
        await new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)));
        return performance.now() - started;
    }}""")
    return taken


def typing(words: str) -> str:
    return f"q.value = '{words}'; q.dispatchEvent(new Event('input'))"


def main(count: int) -> int:
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        path = write_report(Path(folder), count)
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        started = time.perf_counter()
        page.goto(path.as_uri())
        milliseconds(page, "")
        opening = (time.perf_counter() - started) * 1000
        print(f"{count:,} changed requests, {path.stat().st_size / 1e6:.0f} MB")
        print(f"open: {opening:.0f} ms (target {MAX_OPEN_MS})")
        actions = {
            "a result": "document.querySelector('.figure').click()",
            "a word that all hold": typing("server"),
            "the last name": typing(f"boot server-{count - 1}"),
            "an exact name": typing('"server-1"'),
            "no words": typing(""),
            "a rule": "document.querySelector('#by-rule .name').click()",
            "the last week": "document.querySelector('#last-week').click()",
            "a project": "document.querySelector('#by-project .name').click()",
            "nothing": "document.querySelector('#clear').click()",
        }
        slowest = 0.0
        for name, action in actions.items():
            slowest = max(slowest, taken := milliseconds(page, action))
            shown = page.text_content("#shown")
            print(f"filter by {name}: {taken:.0f} ms (target {MAX_FILTER_MS}), {shown}")
    return int(opening > MAX_OPEN_MS or slowest > MAX_FILTER_MS)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 100_000))
