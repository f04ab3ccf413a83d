"""The service's routes: those that judge a call, and those that report on the service."""
