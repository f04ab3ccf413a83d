"""A policy-as-code admission webhook for OpenStack Nova."""

__version__ = "0.1.0"
