"""Reading, writing and describing the host's files."""
