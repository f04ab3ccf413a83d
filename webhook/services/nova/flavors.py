"""Nova's calls that make, change and delete flavors."""

from typing import ClassVar

from webhook.bodies import shapes
from webhook.bodies.shapes import AMOUNT, TEXT, TEXT_OR_NUMBER
from webhook.bodies.values import real
from webhook.model import Json
from webhook.model.request import ResourceType
from webhook.resources.flavor import FLAVOR, Flavor, sized_flavor, with_extra_specs
from webhook.services.operation import Endpoint, Operation
from webhook.variables.change import Change, ChangeView
from webhook.variables.flavor import (
    FlavorCopyView,
    FlavorView,
    NewFlavorView,
    UpdatedFlavorView,
)
from webhook.variables.resource import ResourceView, Transition
from webhook.variables.top import Variables

_NEW_FIELDS = {
    **dict.fromkeys(("ram", "vcpus", "disk", "swap", "OS-FLV-EXT-DATA:ephemeral"), AMOUNT),
    "rxtx_factor": shapes.value_that("a number", lambda value: real(value) is not None),
    "os-flavor-access:is_public": shapes.BOOLEAN,
}


class Create(Variables):
    creates = ("flavor",)

    def transitions(self, kind: ResourceType) -> list[Transition]:
        return [Transition(ResourceView(self.project, flavor=self.flavor))]

    def flavor(self) -> NewFlavorView:
        body = self._request.body["flavor"]
        fields = {key: body[key] for key in _NEW_FIELDS if key in body}
        fields["name"] = body.get("name", "").strip()
        sized = sized_flavor(fields, str(body.get("id") or ""))
        flavor = with_extra_specs(sized, {})
        flavor["local_disks"] = body.get("local_disks") is not False
        return NewFlavorView(flavor, self._lookups)


class Update(Variables):
    changes: ClassVar[tuple[str, ...]] = (
        "flavor.extra_specs",
        "flavor.local_disks",
        "flavor.resources",
    )

    def transitions(self, kind: ResourceType) -> list[Transition]:
        def before() -> FlavorView:
            return FlavorView(self._lookups.get(FLAVOR, self._request.target), self._lookups)

        after = ResourceView(self.project, flavor=self.flavor)
        return [Transition(after, ResourceView(self.project, flavor=before))]

    def flavor(self) -> UpdatedFlavorView:
        old = self._lookups.get(FLAVOR, self._request.target)
        return UpdatedFlavorView(self._updated(old), self._lookups, old)

    def old_flavor(self) -> FlavorCopyView:
        return FlavorCopyView(self._lookups.get(FLAVOR, self._request.target))

    def change(self) -> ChangeView:
        return ChangeView(self._change, lambda: self.old_flavor().extra_specs())

    def _updated(self, old: Flavor) -> Flavor:
        if self._change.kind != "extra-specs" or "extra_specs" not in old:
            return old
        return with_extra_specs(old, self._change.applied_to(old["extra_specs"]))


class Delete(Variables):
    def flavor(self) -> FlavorView:
        return FlavorView(self._lookups.get(FLAVOR, self._request.target), self._lookups)


_SPEC_VALUES = shapes.object_of({}, others=TEXT_OR_NUMBER)


def _extra_specs(value: Json) -> None:
    _SPEC_VALUES(value)
    shapes.few_keys(value)


def _setting(specs: Json) -> Change:
    return Change("extra-specs", {key: str(value) for key, value in specs.items()})


def _access(action: str) -> Endpoint:
    return Endpoint(
        "POST",
        "flavors/*/action",
        action,
        shapes.under(action, shapes.under("tenant", TEXT)),
        lambda body, _: Change("access", project_id=body[action]["tenant"]),
    )


_NEW = shapes.object_of({"id": shapes.or_null(TEXT_OR_NUMBER), "name": TEXT, **_NEW_FIELDS})
_CREATE = Endpoint("POST", "flavors", body=shapes.under("flavor", _NEW), payload=("flavor",))
_UPDATE = (
    Endpoint(
        "PUT",
        "flavors/*",
        body=shapes.under("flavor", shapes.object_of({})),
        change=lambda body, _: Change("fields", paths=[f"/{key}" for key in body["flavor"]]),
    ),
    _access("addTenantAccess"),
    _access("removeTenantAccess"),
    Endpoint(
        "POST",
        "flavors/*/os-extra_specs",
        body=shapes.under("extra_specs", _extra_specs),
        change=lambda body, _: _setting(body["extra_specs"]),
    ),
    Endpoint(
        "PUT",
        "flavors/*/os-extra_specs/*",
        body=_extra_specs,
        change=lambda body, _: _setting(body),
    ),
    Endpoint(
        "DELETE",
        "flavors/*/os-extra_specs/*",
        change=lambda _, key: Change("extra-specs", removed=[key]),
    ),
)

OPERATIONS = (
    Operation("flavor-create", (_CREATE,), Create),
    Operation("flavor-update", _UPDATE, Update),
    Operation("flavor-delete", (Endpoint("DELETE", "flavors/*"),), Delete),
)
