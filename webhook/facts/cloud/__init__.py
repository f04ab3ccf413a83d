"""Facts from a live cloud: Keystone, Nova, Glance, Cinder, Neutron and Placement."""

from webhook.facts.cloud.account import Account, load_account
from webhook.facts.cloud.cloud import Cloud
from webhook.facts.cloud.export import read_cloud

__all__ = ["Account", "Cloud", "load_account", "read_cloud"]
