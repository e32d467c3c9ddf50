"""One file a command, each exporting `command`. They import little at the top, so that `--help` is quick."""
