"""The agent's processes, and the requests that they serve."""
