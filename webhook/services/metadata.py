"""The routes with which Nova and Cinder both edit the metadata of a thing."""

from webhook.bodies import shapes
from webhook.bodies.shapes import TEXT_MAP
from webhook.services.operation import Endpoint
from webhook.variables.change import Change

_ALL = shapes.under("metadata", TEXT_MAP)


def metadata_endpoints(collection: str, payload: tuple[str, ...] = ()) -> tuple[Endpoint, ...]:
    """`payload` marks a bare body as a call to the first of them, which adds keys."""
    path = f"{collection}/*/metadata"
    return (
        Endpoint(
            "POST",
            path,
            body=_ALL,
            change=lambda body, _: Change("metadata", body["metadata"]),
            payload=payload,
        ),
        Endpoint(
            "PUT",
            path,
            body=_ALL,
            change=lambda body, _: Change("metadata", body["metadata"], replaces=True),
        ),
        Endpoint(
            "PUT",
            f"{path}/*",
            body=shapes.under("meta", TEXT_MAP),
            change=lambda body, _: Change("metadata", body["meta"]),
        ),
        Endpoint("DELETE", f"{path}/*", change=lambda _, key: Change("metadata", removed=[key])),
    )
