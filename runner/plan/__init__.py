"""Compiles plays into graphs, cut into the segments that one Job serves."""
