"""Keeps what a run's files were, so that a rollback can put them back."""
