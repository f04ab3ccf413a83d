"""Operators' offline tools: policy tests, a starter folder and Heat preflight."""
