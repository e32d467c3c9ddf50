"""What kplay stores on a node: the hold, the pending handlers, and the results of `async` tasks."""
