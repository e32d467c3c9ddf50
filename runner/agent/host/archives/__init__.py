"""Tar and zip archives, with neither program."""
