"""An image found by its name. Cinder takes a name where Nova takes only an id."""

from typing import TypedDict

from webhook.model import Caller
from webhook.model.resources import Lookup
from webhook.resources.base.index import Index
from webhook.resources.base.live import ApiResource, Query, live
from webhook.resources.base.stored import stored
from webhook.resources.image import IMAGE, IMAGES, Image, read_image


class ImageName(TypedDict):
    ids: list[str]  # of the images that the caller's listing shows under the name, sorted


IMAGE_NAME = Lookup[ImageName]("image-name", "image", "images")

_API = ApiResource("image", "images", "image", read_image, required=())


@live(IMAGE_NAME, _API)
async def _fetch(query: Query[Image]) -> ImageName | None:
    """Cinder gives Glance the same filter, so Glance reads the name in the same way for both."""
    images = query.read_all(await query.list_as_caller({"name": query.key}))
    return {"ids": [image["id"] for image in images]} if images else None


@stored(IMAGE_NAME)
def _stored(index: Index, name: str, caller: Caller) -> ImageName | None:
    visible = (each for each in index.named(IMAGE, name) if IMAGES.is_visible(index, each, caller))
    ids = sorted(entry.fact["id"] for entry in visible)
    return {"ids": ids} if ids else None
