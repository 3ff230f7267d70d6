"""Errors on a table at sizes that were not fitted."""
