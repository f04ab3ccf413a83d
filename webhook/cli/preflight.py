"""`nova-admission preflight`."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from webhook import policy
from webhook.cli import options
from webhook.cli.options import load_inventory
from webhook.judge import Judge
from webhook.model import Gap, UserError
from webhook.tools.preflight import StackFinding, StackReport, preflight

_COLOURS = {"denied": "red", "invalid": "red", "warning": "yellow", "not-checked": "yellow"}
_CONCLUSIONS = {
    "allowed": "The policies allow this stack.",
    "denied": "This stack would be denied.",
    "invalid": "Heat would refuse this stack.",
    "not-checked": "Nothing was denied, but not everything was checked.",
}


@click.command()
@click.argument("template", type=click.Path(path_type=Path))
@click.option(
    "-e",
    "--environment",
    multiple=True,
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="An environment file; may be repeated, and the last one wins.",
)
@click.option("--parameter", multiple=True, metavar="K=V", help="A parameter; may be repeated.")
@click.option("--stack-name", metavar="NAME", help="The stack's name, from which Heat makes names.")
@click.option("--strict", is_flag=True, help="Exit 1 also when something was not checked.")
@click.option("--defaults", is_flag=True, help="Fill in defaults, as the proxy and the filter do.")
@options.policies()
@options.inventory()
@options.token()
@options.engine()
@options.output_format()
def command(
    template: Path,
    environment: tuple[Path, ...],
    parameter: tuple[str, ...],
    stack_name: str | None,
    strict: bool,
    defaults: bool,
    policies: tuple[str, ...],
    inventory: tuple[Path, ...],
    token: str | None,
    engine: str | None,
    output: str,
) -> None:
    """Say which of a Heat template's calls would be denied."""
    parameters = _parameters(parameter)
    judge, facts = Judge(policy.load(policies, engine)), load_inventory(inventory)
    caller = facts.identify(token)
    if isinstance(caller, Gap):
        problem = "does not list that token" if token else "has no default_token"
        raise UserError(f"The inventory {problem}. Give one of its tokens with --token.")
    report = preflight(
        template,
        judge,
        facts,
        caller,
        environments=environment,
        parameters=parameters,
        stack_name=stack_name,
        can_patch=defaults,
    )
    if output == "json":
        options.echo_json(
            {
                "result": report.result,
                "allowed": report.result == "allowed",
                "policy_set": judge.policies.hash,
                "calls": [step._asdict() for step in report.steps],
                "findings": [finding._asdict() for finding in report.findings],
            }
        )
    else:
        click.echo("\n".join([*_findings(report), *_calls(report), _summary(report)]))
    if report.result in ("denied", "invalid") or (strict and report.result != "allowed"):
        raise SystemExit(1)


def _parameters(given: Sequence[str]) -> dict[str, str]:
    """Parse --parameter as `openstack stack create` does, where a single one may be `a=1;b=2`."""
    if len(given) == 1 and all("=" in part for part in given[0].split(";")):
        given = given[0].split(";")
    if not all("=" in pair for pair in given):  # it is not shown, as it may be a password
        raise UserError("Each --parameter must be NAME=VALUE.")
    return dict(pair.split("=", 1) for pair in given)


def _label(word: str) -> str:
    return click.style(word.replace("-", " "), fg=_COLOURS.get(word, "green"))


def _first_of(names: list[str]) -> str:
    more = f" and {len(names) - 1:,} more" if len(names) > 1 else ""
    return options.printable(names[0]) + more


def _findings(report: StackReport) -> Iterator[str]:
    """The lines for the findings. One that several members of a group share is printed once."""
    alike: dict[StackFinding, list[str]] = defaultdict(list)
    for finding in report.findings:
        alike[finding._replace(resource="")].append(finding.resource)
    for finding, names in alike.items():
        place = options.printable(f"{finding.file}:{finding.line}:{finding.column}")
        subject = f"{_first_of(names)}: " if names[0] else ""
        rule = f" [{finding.rule}]" if finding.rule else ""
        text = options.printable(finding.message + rule)
        yield f"{place}: {_label(finding.kind)}: {subject}{text}"
        if finding.hint:
            yield f"  hint: {options.printable(' '.join(finding.hint.split()))}"
    if alike:
        yield ""


def _calls(report: StackReport) -> Iterator[str]:
    alike = defaultdict(list)
    for step in report.steps:
        alike[step.file, step.line, step.operation, step.result].append(step.resource)
    for (_, _, operation, result), names in alike.items():
        yield f"{_label(result)}{' ' * (13 - len(result))}{operation:<15}{_first_of(names)}"


def _summary(report: StackReport) -> str:
    counts = Counter(step.result for step in report.steps)
    total = len(report.steps)
    parts = ", ".join(f"{n:,} {result.replace('-', ' ')}" for result, n in sorted(counts.items()))
    calls = f"{total:,} call{'s' * (total != 1)}: {parts}." if total else "No call was judged."
    return f"{calls} {_CONCLUSIONS[report.result]}"
