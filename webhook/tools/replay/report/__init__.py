"""A replay's stats as one summary, and that summary as text, CSV or a page."""
