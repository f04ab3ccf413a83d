"""`nova-admission test`: run the `kind: Test` documents of a policy folder."""

from pathlib import Path

import click

from webhook.bodies.redaction import changed_redaction
from webhook.cli import options
from webhook.cli.options import load_inventory
from webhook.policy.files import existing
from webhook.tools.test import report as render
from webhook.tools.test import run_tests


@click.command("test")
@click.argument("folders", metavar="DIR...", nargs=-1, required=True)
@options.policies(default=[], help="More policies to load with DIR, such as `builtin`.")
@options.inventory()
@options.redaction()
@options.engine("both")
@click.option("--require-coverage", is_flag=True, help="Tests must make each rule pass and fail.")
@click.option(
    "--junit",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Also write the results to this file, as JUnit XML.",
)
@click.option("-v", "--verbose", is_flag=True, help="List every test and every rule.")
@options.output_format()
@click.pass_context
def command(
    context: click.Context,
    folders: tuple[str, ...],
    policies: tuple[str, ...],
    inventory: tuple[Path, ...],
    redact: tuple[str, ...],
    no_redact: tuple[str, ...],
    engine: str | None,
    require_coverage: bool,
    junit: Path | None,
    verbose: bool,
    output: str,
) -> None:
    """Run the tests in policy folders. `builtin` names the shipped pack."""
    sources = existing([*policies, *folders])
    engines = ("native", "portable") if engine == "both" else (engine,)
    redaction = changed_redaction(redact, no_redact)
    facts = load_inventory(inventory, redaction)
    report = run_tests(
        sources, facts, engines, redaction=redaction, require_coverage=require_coverage
    )
    if output == "json":
        options.echo_json(render.to_json(report))
    else:
        for line in render.text_lines(report, verbose=verbose):
            click.echo(options.printable(line))
    if junit:
        junit.parent.mkdir(parents=True, exist_ok=True)
        junit.write_bytes(render.to_junit(report))
    context.exit(0 if report.passed else 1)
