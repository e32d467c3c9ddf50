"""What `doctor`, `clean` and `manifest` do, and a controller's Lease, endpoints and Git status."""
