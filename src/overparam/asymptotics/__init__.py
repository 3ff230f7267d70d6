"""The theory: errors in the limit where samples, features and width grow together."""
