"""Turns nodes and inventory files into hosts, groups and variables."""
