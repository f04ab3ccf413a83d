"""The HTTP service: its doors, reloads, metrics and processes."""
