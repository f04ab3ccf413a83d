"""What the kinds of resource are declared with. Nothing here knows of any one kind."""
