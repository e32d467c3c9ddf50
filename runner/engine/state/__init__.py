"""What the engine knows while it runs: of the run, of the play and of each host."""
