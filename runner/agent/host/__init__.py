"""What modules share: commands, files and accounts on the host."""
