"""The theory at the sizes in hand, for inputs that have no special direction.

The limit treats all that is nonlinear as noise, and all rows and hidden units as equally long. Here a nonlinear part is
learned degree by degree, and rows and units fall into shells by their length.
"""
