"""Runs plays: takes each host through a play's graph."""
