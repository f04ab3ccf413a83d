"""Runners for two public test suites. Each takes a checkout of its suite."""
