"""What the random calls of every service are made with."""

from collections.abc import Callable
from typing import NamedTuple

from tests.cloud.sequences.steps import V2

ACCENTED = str.maketrans("aeo", "áéö")


class Draft:
    """What a kind's function draws on. It returns the method, the path and the body.

    `target` is the server, volume, port or group that the call is on, as `World` shows it.
    `version` is Nova's microversion.
    """

    def __init__(self, random, world, target, who, version):
        self.random, self.world, self.target = random, world, target
        self.who, self.version = who, version

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, share):
        return self.random.random() < share

    def maybe(self, share, since=1, **keys):
        """These keys, sometimes, if the microversion takes them. /v2 gets them all the same."""
        return keys if (self.version >= since or self.version == V2) and self.chance(share) else {}

    def twin(self, text, share=0.3, *, accents=True, spaces=True):
        """Sometimes another spelling, which MariaDB takes for the same text."""
        twins = [text.swapcase(), text.lower().rstrip()]
        twins += [text.translate(ACCENTED)] * accents + [text + " "] * spaces
        return self.pick(*twins) if self.chance(share) else text


def no_target(world):
    return [None]


class Kind(NamedTuple):
    draft: Callable[[Draft], tuple]
    targets: Callable[[object], list] = no_target  # those in a World that the service takes it on
    weight: float = 1
    since: int = V2
    admin: bool = False
    stoppable: bool = True  # one of the rules can deny it
