"""HTTP requests from the host."""
