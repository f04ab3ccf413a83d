"""HTTP itself: connections, TLS, senders, bodies, limits on clients, and answers."""
