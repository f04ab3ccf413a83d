"""Facts from files: what is in a cloud, and the tokens of its users."""

from webhook.facts.inventory.files import SAMPLE, load_inventory
from webhook.facts.inventory.reader import API_VERSION
from webhook.facts.inventory.store import Inventory

__all__ = ["API_VERSION", "SAMPLE", "Inventory", "load_inventory"]
