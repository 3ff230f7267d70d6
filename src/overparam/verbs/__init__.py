"""The public calls: they check their arguments, parse the grid, and hand it to an engine."""
