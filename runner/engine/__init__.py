"""Walks a play's graph for each host."""
