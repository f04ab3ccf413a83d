"""The parts of tests/cloud/test_sequences.py. Only `product` imports the code under test."""
