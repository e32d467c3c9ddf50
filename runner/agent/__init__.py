"""The code that travels to the node. Standard library only."""
