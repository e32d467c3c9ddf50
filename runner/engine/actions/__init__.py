"""Actions that need the controller, one file each."""
