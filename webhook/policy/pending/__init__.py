"""Judge a call together with the calls that are still in progress.

Each of those may fail, and may take effect before this call or after it. A rule must hold however
they turn out. docs/reservations.md has examples.
"""
