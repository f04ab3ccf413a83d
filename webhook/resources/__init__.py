"""The kinds of thing in a cloud that rules can read, in one module or folder each.

A kind declares its fields, its lookups, how a live cloud and an inventory answer each of them, and
what the `inventory` command writes. `base` has what declarations are made of, and
webhook/calls/declarations.py finds them. CONTRIBUTING.md says how to add a kind.
"""
