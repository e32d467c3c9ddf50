"""What both ends of the stream import. docs/protocol.md describes it."""
