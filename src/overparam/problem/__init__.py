"""The words that every layer shares: activations, the grid, quantities, rounds and results."""
