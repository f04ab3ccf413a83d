"""Tools for the people who write and review policies."""
