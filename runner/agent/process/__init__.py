"""Forks, the pipes between them and to the controller, and the signals that cancel a task."""
