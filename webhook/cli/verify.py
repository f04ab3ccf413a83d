"""`nova-admission verify`: follow a log's hash chains."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from webhook.audit import inputs
from webhook.audit.chain import ChainHead, find_heads, read_key
from webhook.audit.policy_store import altered_sets, file_name, set_folders
from webhook.audit.verify import ChainFinding, Verifier
from webhook.cli import options
from webhook.cli.log_input import logs_argument, policy_sets_option, progress_bar
from webhook.documents import read_text
from webhook.model import Json, UserError
from webhook.tools.report.words import plural

SHOWN = 20  # the most findings that the text format prints

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@logs_argument
@click.option(
    "--key-file",
    "--log-key-file",
    "key_files",
    multiple=True,
    type=_FILE,
    envvar="NOVA_ADMISSION_LOG_KEY_FILE",
    help="The key that `serve --log-key-file` had; repeat it for earlier keys.",
)
@click.option(
    "--head",
    "given_heads",
    multiple=True,
    metavar="CHAIN:SEQ:HASH",
    help="A head that was kept elsewhere, which the log must still reach; may be repeated.",
)
@click.option(
    "--heads-from",
    multiple=True,
    type=_FILE,
    help="A file with heads in it, such as this command's earlier output.",
)
@click.option("--pruned", is_flag=True, help="A chain's oldest records may be gone.")
@policy_sets_option
@options.output_format()
def command(
    logs: tuple[Path, ...],
    key_files: tuple[Path, ...],
    given_heads: tuple[str, ...],
    heads_from: tuple[Path, ...],
    pruned: bool,
    policy_sets: tuple[Path, ...],
    output: str,
) -> None:
    """Check that no record of a decision log was edited, removed or moved.

    A LOG is a file, which may be gzipped, or a folder, or - for standard input.
    """
    files = inputs.find_logs(logs)
    heads = [head for given in given_heads for head in _heads(given, f"--head {given}")]
    heads += [head for path in heads_from for head in _heads(read_text(path), str(path))]
    verifier = Verifier([read_key(path) for path in key_files], heads, pruned=pruned)
    with progress_bar("Verifying", inputs.total_bytes(files)) as track:
        verifier.read(files, track)
    folders = set_folders(files, policy_sets)
    if folders or any(log.is_dir() for log in logs):  # pipes and loose files come without sets
        verifier.check_sets(lambda name: any((each / file_name(name)).exists() for each in folders))
    findings = verifier.finish() + [
        ChainFinding("edited", inputs.LogPlace(str(path), 1), message)
        for path, message in altered_sets(folders)
    ]
    kinds = {finding.kind for finding in findings} - {"torn"}
    count = verifier.records + verifier.responses
    if not count and not findings:
        raise UserError("The log holds no decision record.")
    report = {
        "intact": bool(count) and not kinds,
        "records": verifier.records,
        "responses": verifier.responses,
        "other_lines": verifier.other_lines,
        "findings": [
            {"kind": f.kind, **f.place._asdict(), "id": f.id, "message": f.message}
            for f in findings
        ],
        "chains": [
            {"head": str(chain.head), "first": chain.first, "records": chain.records}
            for chain in verifier.chains.values()
        ],
    }
    if output == "json":
        options.echo_json(report)
    else:
        click.echo("\n".join(map(options.printable, _lines(report, kinds == {"needs-key"}))))
    sys.exit(0 if report["intact"] else 2 if kinds <= {"needs-key"} else 1)


def _heads(text: str, source: str) -> list[ChainHead]:
    if heads := find_heads(text):
        return heads
    raise UserError(options.printable(f"{source}: no head is there. One reads CHAIN:SEQ:HASH."))


def _lines(report: Json, needs_key: bool) -> Iterator[str]:
    findings = sorted(report["findings"], key=lambda finding: finding["kind"] == "torn")
    for finding in findings[:SHOWN]:
        place = f"{finding['file']}:{finding['line']}" if finding["line"] else finding["file"]
        record = f" [{finding['id']}]" if finding["id"] else ""
        yield f"{place}: {finding['kind']}{record}: {finding['message']}"
    if len(findings) > SHOWN:
        yield f"and {len(findings) - SHOWN:,} more; --format json lists them"
    size = plural(report["records"], "record")
    size += f" and {plural(report['responses'], 'response')}" if report["responses"] else ""
    size += f" in {plural(len(report['chains']), 'chain')}"
    if not report["intact"]:
        yield f"{'Not verified' if needs_key or not report['records'] else 'Broken'}: {size}."
        return
    yield f"Intact: {size}."
    for chain in report["chains"]:
        yield f"head {chain['head']}" + (f" (from {chain['first']})" if chain["first"] > 1 else "")
