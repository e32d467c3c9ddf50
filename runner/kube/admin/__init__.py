"""What `doctor`, `clean` and `manifest` do."""
