"""What the service needs to know of the Nova it guards: its path prefix and microversions."""
