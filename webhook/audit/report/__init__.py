"""A replay's tally as one summary, and that summary as text, CSV or a page."""
