"""What is being solved: activations, teachers, data, students, the grid and the result's names."""

BEST = -1.0
"""Stands for ridge="best" among the numbers."""
