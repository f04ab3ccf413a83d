"""Facts from files: flavors, images, volumes, snapshots, volume types, servers and tokens."""

from webhook.facts.inventory.files import SAMPLE, load_inventory
from webhook.facts.inventory.reader import API_VERSION
from webhook.facts.inventory.store import Inventory

__all__ = ["API_VERSION", "SAMPLE", "Inventory", "load_inventory"]
