"""The agent's processes, and what they keep on a node. docs/protocol.md describes both."""
