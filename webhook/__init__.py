"""A policy-as-code admission webhook for OpenStack Nova."""

__version__ = "0.4.0"
