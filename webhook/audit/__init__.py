"""The decision log: writing it, reading it back and verifying its hash chains."""
