"""Import paths of release 0.1.0, which keep working. New code belongs elsewhere."""
