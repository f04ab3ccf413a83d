"""Questions about every possible request, answered with the z3 solver.

A rule's lowered tree becomes a formula over the variables that it reads. What has no exact formula
becomes an unknown that depends only on its inputs. So "no such request" is a proof, while a request
that the solver finds may be false: each is built, and run through both sets, before it is believed.
"""

import importlib.util

INSTALL_HINT = "Install the solver with: pip install 'nova-admission[prove]'"


def has_solver() -> bool:
    return importlib.util.find_spec("z3") is not None
