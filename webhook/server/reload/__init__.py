"""Files that are loaded again when they change, and the check of reloaded policies."""
