"""What is being solved: activations, teachers, data, students, the grid and the result's names."""
