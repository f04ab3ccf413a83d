"""A program that prints one cloud's settings as JSON, or `{"error": why}`.

It runs as a child process, since openstacksdk would add 26 MB to every worker for good.
Arguments: the cloud's name, its region and its interface; the last two may be empty.
"""

import json
import os
import sys
from pathlib import Path
from typing import Any

SERVICES = ("identity", "compute", "image", "block-storage", "network", "placement")
FROM_VARIABLES = "envvars"


def resolve(name: str, region: str, interface: str) -> dict[str, Any]:
    from certifi import where
    from openstack.config import OpenStackConfig, loader

    if name != FROM_VARIABLES:
        _check_file("OS_CLIENT_CONFIG_FILE", loader.CONFIG_FILES)
        _check_file("OS_CLIENT_SECURE_FILE", loader.SECURE_FILES)
    config = OpenStackConfig()
    if name not in config.get_cloud_names():
        raise ValueError(_unknown(name, config))
    chosen: dict[str, Any] = {"region_name": region or os.environ.get("OS_REGION_NAME")}
    if not chosen["region_name"]:
        _check_one_region(config.cloud_config["clouds"][name])
    chosen["interface"] = interface
    cloud = config.get_one(name, **{key: value for key, value in chosen.items() if value})
    verify, cert = cloud.get_requests_verify_args()
    if verify and not isinstance(verify, str):  # what the `openstack` client would trust
        verify = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE") or where()
    return {
        "auth_type": cloud.config["auth_type"],
        "auth": cloud.config["auth"],
        "ca_file": verify or None,
        "cert_files": [cert] if isinstance(cert, str) else cert or [],
        "regions": {kind: cloud.get_region_name(kind) or "" for kind in SERVICES},
        "interfaces": {kind: _interfaces(cloud.get_interface(kind)) for kind in SERVICES},
        "overrides": {kind: url for kind in SERVICES if (url := cloud.get_endpoint(kind))},
    }


def _check_file(variable: str, usual: list[str]) -> None:
    """openstacksdk skips a missing or broken file for the next, which may name another cloud."""
    import yaml

    readable = (path for path in usual if os.access(path, os.R_OK))
    if path := os.environ.get(variable) or next(readable, None):
        try:
            with Path(path).open() as file:
                (json.load if path.endswith(".json") else yaml.safe_load)(file)
        except yaml.MarkedYAMLError as error:  # its own text may quote a password
            mark = error.problem_mark
            place = f"{path}:{mark.line + 1}:{mark.column + 1}" if mark else path
            raise ValueError(f"{place}: this is not valid YAML") from None
        except (UnicodeError, yaml.YAMLError):
            raise ValueError(f"{path}: this is not plain UTF-8 text") from None
        except json.JSONDecodeError as error:
            raise ValueError(f"{path}:{error.lineno}:{error.colno}: {error.msg}") from None


def _check_one_region(settings: dict[str, Any]) -> None:
    """openstacksdk would silently take the first of several."""
    listed = settings.get("regions") or settings.get("region_name") or []
    regions = listed.split(",") if isinstance(listed, str) else listed
    if len(regions) > 1:
        names = ", ".join(str(each["name"] if isinstance(each, dict) else each) for each in regions)
        raise ValueError(f"it lists several regions ({names}). Choose one with --os-region-name")


def _interfaces(setting: str | list[str] | None) -> list[str]:
    names = setting.split(",") if isinstance(setting, str) else setting
    return [name.strip().lower().removesuffix("url") for name in names or ["public"]]


def _unknown(name: str, config: Any) -> str:
    if name == FROM_VARIABLES:
        return "no OS_* variables are set. Source an openrc file first"
    known = [known for known in config.get_cloud_names() if known != "defaults"]
    if not config.config_filename:
        return (
            "there is no readable clouds.yaml in this folder, ~/.config/openstack or "
            "/etc/openstack. Name one with OS_CLIENT_CONFIG_FILE, or use OS_* variables with "
            f"--os-cloud {FROM_VARIABLES}"
        )
    return f"{config.config_filename} has no such cloud. It has: {', '.join(known) or 'none'}"


def _reason(error: Exception) -> str:
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, AttributeError | TypeError | KeyError):
        return f"its settings are not laid out as openstacksdk expects ({error})"
    return str(error)


def main() -> None:
    try:
        answer = json.dumps(resolve(*sys.argv[1:]))
    except Exception as error:  # openstacksdk passes on whatever a bad file causes
        answer = json.dumps({"error": _reason(error)})
    print(answer)


if __name__ == "__main__":
    main()
