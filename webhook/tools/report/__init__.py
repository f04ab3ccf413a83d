"""What the reports of `replay` and `scan` share: the HTML page, CSV, and wording."""
