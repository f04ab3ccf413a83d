"""One login to Keystone, by keystoneauth: the service account's token and endpoints."""

import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from yarl import URL

from webhook.facts.cloud.account import Account
from webhook.facts.cloud.api import USER_AGENT, is_token
from webhook.facts.cloud.endpoints import api_root, http_url
from webhook.resources.base.cloud import CloudError

RENEW_SECONDS = 120  # before the token expires; or half its life, if that is less

_LOGIN_FAILED = "the service account could not log in to Keystone"
CATALOG_SERVICES = ("compute", "image", "block-storage")
# Few rules need these, so their endpoints in other regions are no reason to refuse to start.
_OPTIONAL_SERVICES = ("network", "placement")
_CINDER_ALIASES = ("volumev3", "block-store", "volume")  # clients accept any of these types


class LoginRefusedError(CloudError):
    """Keystone answered the login with a 4xx, as it does for a wrong password."""

    def __init__(self, status: int, detail: str) -> None:
        super().__init__(_LOGIN_FAILED, detail)
        self.status = status


class Endpoint(NamedTuple):
    service: str
    region: str
    interface: str
    url: str


@dataclass(frozen=True)
class Grant:
    """What one login gave. Times are Unix times."""

    token: str = field(repr=False)
    project_id: str
    roles: frozenset[str]  # in lower case
    endpoints: dict[str, URL]
    regions: tuple[str, ...]  # those in the catalog, of the services with no region configured
    made_at: float
    renew_at: float
    expires_at: float
    user_id: str
    catalog: tuple[Endpoint, ...]  # all of it, where `endpoints` has those that were chosen

    @property
    def is_admin(self) -> bool:
        return "admin" in self.roles

    @property
    def region_problem(self) -> str | None:
        if len(self.regions) < 2:
            return None
        return (
            f"the catalog has several regions ({', '.join(self.regions)}). "
            "Choose one with --os-region-name, or with region_name in clouds.yaml"
        )


def log_in(account: Account, timeout: float, default_region: str | None = None) -> Grant:
    """Blocks, and raises CloudError. `default_region` is preferred where none is configured."""
    from keystoneauth1.exceptions import HTTPClientError

    try:
        access = _authenticate(account, timeout)
        if not is_token(access.auth_token):
            raise ValueError("the answer holds no token")
        now, expires = time.time(), access.expires.timestamp()
        life = expires - now
        return Grant(
            access.auth_token,
            access.project_id or "",
            frozenset(map(str.lower, access.role_names)),
            *_read_catalog(account, access.service_catalog, default_region),
            made_at=now,
            renew_at=now + max(life - RENEW_SECONDS, life / 2),
            expires_at=expires,
            user_id=access.user_id or "",
            catalog=_every_endpoint(access.service_catalog),
        )
    except HTTPClientError as error:
        raise LoginRefusedError(error.http_status, str(error)) from None
    except Exception as error:  # keystoneauth passes on whatever a malformed reply causes
        raise CloudError(_LOGIN_FAILED, str(error)) from None


def _authenticate(account: Account, timeout: float) -> Any:
    from keystoneauth1 import loading, session

    keystone = api_root("identity", URL(account.auth["auth_url"].strip()))
    options = {**account.auth, "auth_url": str(keystone)}
    plugin: Any = loading.get_plugin_loader(account.auth_type).load_from_options(**options)
    files = account.cert_files
    http = session.Session(
        verify=account.ca_file or False,
        cert=(files[0], files[-1]) if files else None,
        timeout=timeout,
        redirect=False,  # the password goes only to `auth_url`
        user_agent=USER_AGENT,
    )
    with http.session:
        return plugin.get_auth_ref(http)


def _every_endpoint(catalog: Any) -> tuple[Endpoint, ...]:
    return tuple(
        Endpoint(
            "block-storage" if service in _CINDER_ALIASES else service,
            each.region_name or "",
            each.interface or "",
            each.catalog_url,
        )
        for service, listed in catalog.get_endpoints_data().items()
        for each in listed
        if each.catalog_url
    )


def _read_catalog(
    account: Account, catalog: Any, default_region: str | None
) -> tuple[dict[str, URL], tuple[str, ...]]:
    urls = {"identity": account.auth["auth_url"], **account.overrides}
    regions: set[str] = set()
    for service in CATALOG_SERVICES:
        if service in urls:
            continue
        configured = account.regions.get(service)
        endpoints = catalog.get_endpoint_data_list(
            service, account.interfaces_of(service), configured or None
        )
        if not configured:
            endpoints = [e for e in endpoints if e.region_name == default_region] or endpoints
        if endpoints:
            urls[service] = endpoints[0].catalog_url
        if not configured:
            regions.update(each.region_name for each in endpoints if each.region_name)
    for service in _OPTIONAL_SERVICES:
        region = account.regions.get(service) or (min(regions) if len(regions) == 1 else None)
        endpoints = catalog.get_endpoint_data_list(service, account.interfaces_of(service), region)
        if len({each.region_name for each in endpoints}) == 1:
            urls.setdefault(service, endpoints[0].catalog_url)
    usable = {service: url for service, text in urls.items() if (url := http_url(text))}
    return usable, tuple(sorted(regions))
