"""Preflight: which of the calls that Heat would make for a template would be denied."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from webhook.facts.inventory import Inventory
from webhook.judge import Judge
from webhook.model import Caller, UserError, did_you_mean
from webhook.tools.preflight.cloud import StackCloud
from webhook.tools.preflight.environment import Environment, Given
from webhook.tools.preflight.files import load_template
from webhook.tools.preflight.report import StackFinding, StackReport, Step
from webhook.tools.preflight.simulation import Simulation
from webhook.tools.preflight.stack import Walk

__all__ = ["StackFinding", "StackReport", "Step", "preflight"]


def preflight(
    path: Path,
    judge: Judge,
    inventory: Inventory,
    caller: Caller,
    *,
    environments: Sequence[Path] = (),
    parameters: Mapping[str, str] | None = None,
    stack_name: str | None = None,
    can_patch: bool = False,
) -> StackReport:
    """Judge the calls that Heat would make for the template at `path`.

    With `can_patch`, boots get defaults, as they do through the proxy or the filter.
    Raises UserError if a file cannot be read. The values of hidden parameters are masked in the
    report.
    """
    template = load_template(path)
    environment = Environment.load(environments)
    declared = template.section("parameters")
    given = dict(environment.parameters)
    for name, value in (parameters or {}).items():
        if name not in declared:
            hint = did_you_mean(name, declared)
            raise UserError(f"{path} has no parameter {name!r}. {hint}".strip())
        given[name] = Given(value)
    report = StackReport()
    simulation = Simulation(judge, StackCloud(inventory), caller, report, can_patch=can_patch)
    Walk(simulation, report, stack_name).run(template, given, environment)
    return report.masked()
