"""Whether the service account can log in, and has the roles that every deployment needs."""

import shlex
from collections.abc import Collection, Iterator

from webhook.doctor.finding import Finding
from webhook.doctor.session import Session
from webhook.facts.cloud.account import Account
from webhook.facts.cloud.grant import LoginRefusedError
from webhook.resources.base.cloud import CloudError

# With Keystone's default policy, any other account may validate only its own tokens. A check has no
# other token to try, so it goes by the roles.
_VALIDATING_ROLES = ("admin", "service")
_RESTART = "Restart `serve` after a change to clouds.yaml."


def failed_login(account: Account, error: CloudError) -> Finding:
    cloud = f"the cloud `{account.name}`"
    if not (isinstance(error, LoginRefusedError) and error.status in (400, 401, 403)):
        url = str(account.auth["auth_url"])
        fix = f"Start Keystone, or mend `auth_url` or `cacert` of {cloud}. {_RESTART} To try it:"
        message = f"Keystone at {url} gives no usable answer: {error}."
        return Finding("login", "error", message, "unreachable", fix, curl(account, url))
    message = (
        f"Keystone refused the login with {error.status}. The password or the secret is wrong, the "
        "user or project does not exist in that domain, the user has no role in the project, or "
        "the user is locked."
    )
    fix = f"Mend `auth` of {cloud}. {_RESTART}"
    auth = account.auth
    user = auth.get("user_id") or auth.get("username")
    if not (user and "password" in auth):
        fix += " To make a new application credential, run this as its user:"
        command = "openstack application credential create nova-admission"
        return Finding("login", "error", message, "login-refused", fix, command)
    domain = auth.get("user_domain_id") or auth.get("user_domain_name")
    words = ["openstack", "user", "set", *(["--domain", str(domain)] if domain else [])]
    fix += " Or, as an admin, give the user the password that is written there:"
    command = shlex.join([*words, "--password-prompt", str(user)])
    return Finding("login", "error", message, "login-refused", fix, command)


def check_account(session: Session, service_token_roles: Collection[str]) -> Iterator[Finding]:
    grant = session.grant
    if not grant.project_id:
        message = "The account's token is for no project, and the services need one."
        fix = f"Add `project_name` and `project_domain_name` to its `auth`. {_RESTART} To find one:"
        command = f"openstack role assignment list --names --user {shlex.quote(grant.user_id)}"
        yield Finding("login", "error", message, "no-project", fix, command)
        return
    roles = ", ".join(sorted(grant.roles)) or "none"
    yield Finding("login", "ok", f"Logged in to the project {grant.project_id}. Roles: {roles}.")
    if grant.roles.isdisjoint(_VALIDATING_ROLES):
        message = (
            "The account has neither the admin nor the service role, so Keystone does not let it "
            "validate users' tokens (identity:validate_token). Every judged write gets 503."
        )
        command = session.role_command("admin")
        yield Finding("login", "error", message, "no-admin-role", "As an admin, run:", command)
    if service_token_roles and grant.roles.isdisjoint(service_token_roles):
        role = min(service_token_roles)
        message = (
            f"The account lacks the role `{role}`, so calls get 503 if they are made with an "
            "application credential that has access rules, or with a token that has expired."
        )
        command = session.role_command(role)
        yield Finding("login", "warning", message, "no-service-role", "As an admin, run:", command)


def curl(account: Account, url: str) -> str:
    """A command that shows whether the URL can be reached, with the account's trust."""
    trust = ["--cacert", account.ca_file] if account.ca_file else ["--insecure"]
    return shlex.join(["curl", "-i", *(trust if url.startswith("https") else []), url])
