"""What a check found, and the code of each cause."""

from typing import Literal, NamedTuple, TypeAlias

Level: TypeAlias = Literal["ok", "note", "warning", "error"]

PROBLEM_LEVELS: tuple[Level, ...] = ("error", "warning")

# Anyone may read these codes from a proxy's /readyz, so they name no account, rule or address.
CAUSES = {
    "login-refused": "Keystone refuses the service account's name, password or project.",
    "no-project": "The service account logs in to no project.",
    "wrong-region": "The catalog lacks an endpoint in the chosen region, or none is chosen.",
    "wrong-interface": "The catalog lacks an endpoint for the chosen interface.",
    "no-endpoint": "The catalog lacks a service that a rule needs.",
    "unreachable": "A service of the cloud gives no usable answer.",
    "token-refused": "A service does not accept the service account's token.",
    "old-microversion": "Nova is too old to show something that a rule reads.",
    "no-admin-role": "The service account lacks the admin role, and a rule needs it.",
    "no-service-role": "The service account lacks the service role.",
    "no-permission": "A service's policy denies the service account something that a rule needs.",
    "name-for-id": "An Exception has a name where it needs an id, and so exempts nobody.",
    "unknown-name": "An Exception names a project, user, zone or flavor that the cloud lacks.",
    "check-failed": "The checks met a bug, and did not finish.",
}


class Finding(NamedTuple):
    check: str  # such as "login" or "catalog"
    level: Level
    message: str
    code: str = ""  # the cause of a warning or an error
    fix: str = ""  # what to do about it
    command: str = ""  # for a shell

    @property
    def is_problem(self) -> bool:
        return self.level in PROBLEM_LEVELS
