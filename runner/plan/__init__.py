"""Compiles plays into graphs, cut into links of the Job chain."""
