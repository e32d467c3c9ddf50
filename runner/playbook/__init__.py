"""Loads YAML into immutable plays, roles and tasks."""
