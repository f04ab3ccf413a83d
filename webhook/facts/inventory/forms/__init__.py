"""Converts what the `openstack` client and openstacksdk print to the form that the APIs show.

An entry written by hand may leave a field out to mean that it is empty. A listing leaves a field
out although the cloud has a value for it, so each conversion also names the fields of the fact
that are unknown.
"""

from collections.abc import Mapping

from webhook.facts.inventory.forms import flavors, networks, projects, servers, storage
from webhook.facts.inventory.forms.form import Converted, Form
from webhook.model import Json
from webhook.model.resources import Kind
from webhook.services.mogan.operations import is_mogan

_FORMS: Mapping[Kind, Form] = {
    Kind.FLAVOR: flavors.FLAVOR,
    Kind.IMAGE: storage.IMAGE,
    Kind.VOLUME: storage.VOLUME,
    Kind.SNAPSHOT: storage.SNAPSHOT,
    Kind.VOLUME_TYPE: storage.VOLUME_TYPE,
    Kind.SERVER: servers.SERVER,
    Kind.SERVER_GROUP: servers.SERVER_GROUP,
    Kind.PROJECT: projects.PROJECT,
    Kind.NETWORK: networks.NETWORK,
    Kind.PORT: networks.PORT,
    Kind.SECURITY_GROUP: networks.SECURITY_GROUP,
}


def to_api(kind: Kind, item: Json) -> Converted:
    """An entry in any form as its API shows it."""
    if is_mogan(item):
        return item, ()
    form = _FORMS[kind]
    return form.from_row(item) if "ID" in item and "id" not in item else form.from_object(item)
