"""Takes one host through one task."""
