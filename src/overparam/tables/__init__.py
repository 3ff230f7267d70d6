"""Reading the files that people keep their tables in."""
