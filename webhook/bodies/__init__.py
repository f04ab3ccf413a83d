"""JSON as OpenStack's services take it: its loose types, its shapes, and its secrets."""
