"""The resources that Nova asks Placement for, on behalf of a flavor.

An image's properties and a port's bandwidth can add to that request, and so can PCI aliases, which
only Nova's configuration defines. They are not part of a flavor, and are not counted here.
"""

import re
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

from webhook.bodies.values import MAX_INT, boolean

_RESOURCE_SPEC = re.compile(r"resources([a-zA-Z0-9_-]{1,64})?:(CUSTOM_.*|[A-Z0-9_]+)\n?")
_MAX_SPEC_CHARS = 255  # Nova stores no longer value


def requested(specs: Mapping[str, str], vcpus: int, ram_mb: int, disk_gb: int) -> dict[str, int]:
    """Amounts by class. VCPU, MEMORY_MB and DISK_GB are always there, even when they are 0."""
    # Specs ask in request groups, such as `resources1:VGPU`. The groups' amounts add up.
    asked: dict[tuple[str, str], int] = {}
    for key, value in specs.items():
        if (match := _RESOURCE_SPEC.fullmatch(key)) and (amount := _amount(value)) is not None:
            asked[match[1] or "", match[2]] = amount
    # What other specs imply goes in the group that has no name, and replaces what is there.
    implied = _pinned_cpus(vcpus, specs) | _special_memory(specs)
    asked |= {("", name): amount for name, amount in implied.items()}
    totals: Counter[str] = Counter()
    for (_, name), amount in asked.items():
        totals[name] += amount
    # A size counts only if no spec asks for its class.
    sizes = {
        "VCPU": 0 if "PCPU" in totals else vcpus,
        "MEMORY_MB": ram_mb,
        "DISK_GB": disk_gb,
    }
    return {name: min(amount, MAX_INT) for name, amount in sorted((sizes | totals).items())}


def _amount(text: str) -> int | None:
    """Nova ignores an amount that is no whole number, but not one that is too large."""
    try:
        number = int(text)
    except ValueError:
        return None
    return number if number >= 0 else None


def _pinned_cpus(vcpus: int, specs: Mapping[str, str]) -> dict[str, int]:
    """A guest CPU that is pinned takes a PCPU instead of a VCPU."""
    for_emulator = int(specs.get("hw:emulator_threads_policy") == "isolate")
    match specs.get("hw:cpu_policy"):
        case "dedicated":
            return {"PCPU": vcpus + for_emulator}
        case "mixed":
            pinned = _pinned_of_mixed(vcpus, specs)
            return {"VCPU": vcpus - pinned, "PCPU": pinned + for_emulator}
    return {}


def _pinned_of_mixed(vcpus: int, specs: Mapping[str, str]) -> int:
    mask = specs.get("hw:cpu_dedicated_mask")
    if not mask:
        if not boolean(specs.get("hw:cpu_realtime")):
            return 0
        mask = specs.get("hw:cpu_realtime_mask")
    try:
        return _cpus_in(mask, vcpus) if mask else vcpus
    except ValueError:  # Nova refuses to boot such a flavor
        return vcpus


def _cpus_in(mask: str, vcpus: int) -> int:
    """How many of a guest's CPUs a mask such as `0-3,^2` selects. Raises ValueError."""
    if len(mask) > _MAX_SPEC_CHARS:
        raise ValueError(mask)
    included = [range(vcpus)] if mask.strip().startswith("^") else []
    excluded: list[range] = []
    for part in filter(None, map(str.strip, mask.split(","))):
        first, dash, last = part.removeprefix("^").partition("-")
        span = range(int(first), int(last if dash else first) + 1)
        (excluded if part.startswith("^") else included).append(span)
    # The ranges can be huge. Between two neighbouring ends, all CPUs are in the same ranges.
    ends = {min(end, vcpus) for span in included + excluded for end in (span.start, span.stop)}
    return sum(
        stop - start
        for start, stop in pairwise(sorted(ends))
        if any(start in span for span in included) and not any(start in span for span in excluded)
    )


def _special_memory(specs: Mapping[str, str]) -> dict[str, int]:
    """Each namespace of persistent memory is a resource, and so is a key for encrypted memory."""
    labels = filter(None, map(str.strip, specs.get("hw:pmem", "").split(",")))
    amounts = Counter(
        "CUSTOM_" + re.sub("[^0-9A-Za-z]+", "_", f"PMEM_NAMESPACE_{label}").upper()
        for label in labels
    )
    if boolean(specs.get("hw:mem_encryption")):
        amounts["MEM_ENCRYPTION_CONTEXT"] = 1
    return dict(amounts)
