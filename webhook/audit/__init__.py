"""The decision log: writing it, reading it, verifying it and replaying it.

Nothing is imported here, so that a server loads the writer alone.
"""
