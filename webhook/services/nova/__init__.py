"""Nova, the compute API. Each part of it has a module that declares its writes."""
