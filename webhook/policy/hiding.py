"""What a caller is told about a thing of another project.

A change to a shared group or network is judged on servers that the caller may not see. A rule's
message can hold any value of such a server, and an Exception's name and reason are about its
project. So the caller learns only which rule would break. The rule's Outcome keeps the rest, and
goes only to the log.
"""

from webhook.model import Gap, Violation
from webhook.model.facts import Subject
from webhook.policy.compiled_rule import Finding

_HINT = "Ask an operator, who can find the details in the decision log under the request's id."


def told_of(found: Finding, subject: Subject) -> Finding:
    """A finding on one subject, as the caller may hear it."""
    outcome = found.outcome
    if not (subject.is_hidden and outcome.violations):
        return found
    outcome = outcome._replace(subject=subject.id, project_id=subject.project_id)
    if outcome.exception:
        return found._replace(
            outcome=outcome._replace(hidden_exceptions=(outcome.exception,)), uses=()
        )
    noun = subject.kind.replace("-", " ")
    if found.gap:
        message = f"A {noun} that this call affects could not be checked. Try again."
        gap = Gap("unavailable", 503, message)
        told = Violation(outcome.rule, message, _HINT)
        return found._replace(outcome=outcome, status=gap.status, gap=gap, told=(told,))
    message = f"This call would make a {noun} of another project break the rule {outcome.rule}."
    return found._replace(outcome=outcome, told=(Violation(outcome.rule, message, _HINT),))
