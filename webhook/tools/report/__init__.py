"""What the reports of `replay` and `scan` share: their model, the HTML page, CSV and text."""
