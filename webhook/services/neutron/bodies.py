"""The bodies of Neutron's calls: their forms, and the types of the fields that rules depend on."""

from collections.abc import Callable, Mapping

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT, Shape, ValidationError
from webhook.model import Json
from webhook.resources.address_group import canonical_cidr
from webhook.resources.base.fields import InvalidResource


def things_in(body: Json, singular: str) -> list[Json]:
    """What a create asks for. It may be `{"port": {}}`, `{"ports": [{}]}` or
    `{"ports": [{"port": {}}]}`, and the plural wins."""
    if (plural := f"{singular}s") not in body:
        return [body[singular]]
    return [each.get(singular, each) for each in body[plural]]


def project_in(thing: Json) -> str:
    """The project that a new thing is asked for in, if any. Neutron refuses two that differ."""
    return str(thing.get("project_id") or thing.get("tenant_id") or "")


def creating(singular: str, thing: Shape) -> Shape:
    one = shapes.under(singular, thing)

    def item(value: Json) -> None:
        (one if isinstance(value, dict) and singular in value else thing)(value)

    many = shapes.under(f"{singular}s", shapes.list_of(item))

    def check(body: Json) -> None:
        _refuse_other_plurals(body, singular, allowed=f"{singular}s")
        (many if isinstance(body, dict) and f"{singular}s" in body else one)(body)

    return check


def updating(singular: str, thing: Shape) -> Shape:
    one = shapes.under(singular, thing)

    def check(body: Json) -> None:
        _refuse_other_plurals(body, singular)
        one(body)

    return check


def _refuse_other_plurals(body: Json, singular: str, allowed: str = "") -> None:
    """Beside the singular key, Neutron would act on such a list without checking it."""
    plurals = (f"{singular}s", f"{singular.removesuffix('y')}ies")
    for key in body if isinstance(body, dict) else ():
        if key != allowed and key.replace("-", "_") in plurals:
            raise ValidationError("is not allowed here", key)


def with_fields(fields: Mapping[str, Shape], *required: str) -> Shape:
    return shapes.object_of({"project_id": TEXT, "tenant_id": TEXT, **fields}, required=required)


def or_null(shape: Shape) -> Shape:
    return lambda value: None if value is None else shape(value)


def read_by(read: Callable[[Json], object]) -> Shape:
    """The shape of whatever a reader of Neutron's own answers takes."""

    def check(value: Json) -> None:
        try:
            read(value)
        except InvalidResource as error:
            raise ValidationError(error.problem, *error.path) from None

    return check


RANGE = shapes.value_that("an address or a range such as 10.0.0.0/8", canonical_cidr)
