"""Reaches the agent on a node through a chain of Jobs."""
