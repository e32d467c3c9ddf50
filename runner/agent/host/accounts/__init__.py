"""The host's users and groups, and what they own."""
