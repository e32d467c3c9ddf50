"""Forks, the pipes between them, and the signals that cancel a task."""
