"""Turns a run's events into text, JSON and report files."""
