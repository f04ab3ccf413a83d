"""The HTTP service that `serve` runs. Each package in it has one job."""
