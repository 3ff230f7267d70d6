"""The command line. Its modules import the rest only when a command runs, so that `--help` is quick."""
