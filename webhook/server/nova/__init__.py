"""What the service needs to know of the Nova it guards: its microversions."""
