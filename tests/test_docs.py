"""Run the examples in the README and docs/.

In a ```console block each `$ command` is run, and the lines after it must appear in its output,
in order; `...` matches anything. A command that ends in `&` is a server, left running until the
page ends. A block that starts with `# file: PATH` is written there first. Any other YAML block that
holds a policy document must load beside the shipped pack.
"""

import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path
from textwrap import dedent

import pytest

from docs.generate import generated
from webhook.policy import load

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^( *)```(\w*)\n(.*?)^\1```$", re.M | re.S)
# A command goes on past a line break that is escaped or within quotes.
COMMAND = re.compile(r"""^\$ ((?:'[^']*'|"[^"]*"|\\\n|.)*)\n((?:(?!\$ ).*\n)*)""", re.M)


class Reader:
    """Someone who follows one page in a scratch folder."""

    def __init__(self, folder, stack):
        self.folder, self.stack = folder, stack
        for name in ("examples", "policies"):
            shutil.copytree(ROOT / name, folder / name)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        self.environment = {**os.environ, "PATH": path, "no_proxy": "*"}
        self.port = "8080"

    def follow(self, language, text):
        if named := re.match(r"# file: (\S+)\n", text):
            (self.folder / named[1]).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / named[1]).write_text(text)
        elif language == "yaml" and re.search(r"^kind: (Policy|Config|Exception)", text, re.M):
            (self.folder / ".example.yaml").write_text(text)
            load(["builtin", self.folder / ".example.yaml"])
        elif language == "sh" and text.startswith("make run"):
            self.start("nova-admission serve")  # all that it does once .venv is there
        elif language == "console":
            for command, expected in COMMAND.findall(text):
                if command.endswith("&"):
                    self.start(command[:-1])
                else:
                    self.run(command, expected)

    def shell(self, command, **options):
        return subprocess.Popen(
            ["bash", "-c", command.replace("8080", self.port)],
            cwd=self.folder,
            env=self.environment,
            stdin=subprocess.DEVNULL,
            **options,
        )

    def start(self, command):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = self.environment["NOVA_ADMISSION_PORT"] = str(free.getsockname()[1])
        server = self.shell(command, start_new_session=True)
        self.stack.callback(server.wait)
        self.stack.callback(os.killpg, server.pid, signal.SIGTERM)
        deadline = time.monotonic() + 120
        while True:
            with socket.socket() as client:
                if client.connect_ex(("127.0.0.1", int(self.port))) == 0:
                    return
            assert server.poll() is None and time.monotonic() < deadline, command
            time.sleep(0.05)

    def run(self, command, expected):
        process = self.shell(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        output = process.communicate(timeout=300)[0]
        assert expected.strip() or process.returncode == 0, f"$ {command}\n{output}"
        position = 0
        for line in expected.replace("8080", self.port).splitlines():
            for piece in map(str.strip, line.split("...")):
                position = output.find(piece, position)
                assert position >= 0, f"$ {command}\nlacks {piece!r} in:\n{output}"
                position += len(piece)


def _blocks(page):
    return [(language, dedent(text)) for _, language, text in BLOCK.findall(page.read_text())]


def _has_examples(page):
    return any(language in ("console", "yaml") for language, _ in _blocks(page))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if _has_examples(page)], ids=lambda page: page.name
)
@pytest.mark.programs
def test_examples(page, tmp_path):
    with ExitStack() as stack:
        reader = Reader(tmp_path, stack)
        for language, text in _blocks(page):
            reader.follow(language, text)


def _anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text()), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^)]+)\)", BLOCK.sub("", page.read_text())):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in _anchors(target), link


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[2:] if f"(docs/{page.name})" not in readme] == []


def test_the_generated_files_are_current():
    stale = [path.name for path, text in generated().items() if path.read_text() != text]
    assert stale == [], "run `make docs`"
