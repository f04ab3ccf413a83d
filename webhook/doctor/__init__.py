"""Checks of a deployment against the rules that it serves. `doctor` and `serve` both run them."""
