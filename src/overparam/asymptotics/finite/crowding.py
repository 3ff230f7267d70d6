"""Where the finite theory itself runs low: in few dimensions, when a fit all but interpolates.

The equations give every row of a shell the same leverage. That fails once a row's leverage turns on its few nearest
neighbours. With ρ(t) = Σ N_ℓ·L_ℓ·P_ℓ(t)/√(n·n′) the correlation that the fit leaves between two rows, from shells of n
and n′ rows, the leverage's relative variance gains Σ n′·(E ρ⁴ − 3·(E ρ²)²). The same goes for hidden units.
"""

import numpy as np

from overparam.asymptotics.finite.products import FiniteFits
from overparam.numerics import Array
from overparam.numerics.harmonics import for_fourth_powers

MOST_CROWDING = 0.02
"""In measurements the test error lies above the theory by about the crowding, in proportion."""


def crowding(fits: FiniteFits) -> Array:
    """That of the rows, on all the error but the noise; and half that of the units, on the part that is due to them."""
    shares, expansion = fits.shares, fits.shares.expansion
    terms, chances = for_fourth_powers(expansion.dimension, max(expansion.degrees[-1], 1))

    def by_shell(side: slice, members: Array) -> Array:
        counts = members[:, None] * shares.chances[side]
        squares = (np.moveaxis(shares.left_and_learned[1][..., side, side], 1, -1) @ terms[expansion.degrees]) ** 2
        kurtosis = squares**2 @ chances - 3 * (squares @ chances) ** 2
        return np.sum(kurtosis / counts[:, None], axis=-1) / counts**2

    errors, apart = (
        fits.by_shell(1.0, units).sum(axis=0)[:, shares.rows] * expansion.chances for units in (True, False)
    )
    test = errors.sum(axis=1) + 1e-300
    of_rows = np.vecdot(by_shell(shares.rows, shares.samples), errors) / test
    of_units = by_shell(shares.units, shares.width) @ expansion.features.chances
    return of_rows * (1 - fits.noise / test) + of_units / 2 * (1 - apart.sum(axis=1) / test)
