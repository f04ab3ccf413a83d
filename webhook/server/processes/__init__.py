"""The workers and their supervisor: starting, reloading and stopping."""
