"""What the service counts, and the memory in which its workers share the counts."""
