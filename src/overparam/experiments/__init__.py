"""The measurement: draw a round, fit it, turn the fits into estimates, and run rounds until they are precise."""
