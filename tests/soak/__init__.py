"""Many runs under random faults. Too slow for the test suite: `make soak`."""
