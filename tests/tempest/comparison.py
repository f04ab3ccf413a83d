"""What differs between the recorded direct run and a run through the proxies."""

NOT_RUN = {"outcome": "not run", "why": "its class could not be set up"}


def are_alike(direct, proxied):
    """A router answers an unknown path with no fault name, so there only the status counts."""
    return len(direct) == len(proxied) and all(
        theirs in (ours, f"{ours.rpartition(' ')[0]} (no fault)")
        for theirs, ours in zip(direct, proxied, strict=True)
    )


def differences(direct, proxied):
    """`direct` has the answers of each test that passed. `proxied` is what runner.py wrote."""
    found = []
    for test, expected in direct.items():
        got = proxied.get(test, NOT_RUN)
        if got["outcome"] != "passed":
            found.append(f"Passes only directly: {test}\n  {got['outcome']}: {got['why']}")
        elif not are_alike(expected, got["answers"]):
            found.append(
                f"Passes with another status or fault name: {test}\n"
                f"  direct:  {expected}\n  proxied: {got['answers']}"
            )
    return found
