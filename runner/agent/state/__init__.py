"""What kplay stores on a node: the hold, and the handlers that are still to run."""
