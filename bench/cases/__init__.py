"""One module for each case. Its `measure` gives figures, and its `rows` holds them against the targets."""
