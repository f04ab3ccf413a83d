"""Where facts come from: an inventory file, or a live cloud."""
