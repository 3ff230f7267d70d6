"""Rounds of linear regression on a linear teacher with equal Gaussian inputs, which never form X.

Averaged over β and the noise, its errors depend on X only through the eigenvalues of XᵀX, and those have the law of a
small bidiagonal matrix with χ-distributed entries (Silverstein, 1985; Dumitriu and Edelman, 2002).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from overparam.numerics import Array
from overparam.problem.rounds import Predictions
from overparam.students.ridge_fitter import RidgeFitter
from overparam.students.student import Answer, Assignment

LARGEST_SIDE = 50_000
"""Time grows as the square of the matrix's side, and one of this size takes about a minute."""


def wishart_eigenvalues(rng: np.random.Generator, rows: int, columns: int) -> Array:
    """The non-zero eigenvalues of XᵀX, for X a matrix of standard normal entries."""
    small, large = sorted((rows, columns))
    diagonal, beside = rng.chisquare(large - np.arange(small)), rng.chisquare(np.arange(small - 1, 0, -1))
    sums = diagonal.copy()
    sums[1:] += beside
    # LAPACK is called directly, since on a small matrix SciPy's checks take longer than it does.
    values = lapack.dsterf(sums, np.sqrt(diagonal[:-1] * beside))[0] if small > 1 else sums
    # The smallest can drown in rounding at the threshold; the determinant, known exactly, gives it back.
    if values[0] < 1e-9 * values[-1]:
        values[0] = np.exp(np.log(diagonal).sum() - np.log(values[1:]).sum())
    return values


@dataclass(frozen=True)
class WishartFitter(RidgeFitter):
    def _matrices(self, width: float) -> int:
        """Small matrices are cheap and their errors skewed, so a round takes more of them."""
        return int(np.clip(512 // min(width, self.sampler.samples), 2, 16))

    def fit(self, assignments: Sequence[Assignment]) -> Iterator[Answer]:
        for number, (stream, _, points, *_) in enumerate(assignments):
            for width in np.unique(self.widths[points]).astype(int):
                places = np.flatnonzero(self.widths[points] == width)
                ridges, settings = np.unique(self.ridges[points[places]], return_inverse=True)
                errors = self._errors((stream / "spectrum" / int(width)).generator(), width, ridges)
                yield Answer(number, places, settings, Predictions(None, [], errors))

    def _errors(self, rng: np.random.Generator, width: int, ridges: Array) -> dict[str, Array]:
        """Each as (ridges, 2), for unit signal and unit noise.

        Along an eigenvector of XᵀX with eigenvalue d, a fit keeps d/(d + λ) of β and loses λ/(d + λ) of it, and takes
        up noise of variance d/(d + λ)². Directions that no row spans are lost whole.
        """
        samples, features = self.sampler.samples, self.sampler.features
        values = np.array([wishart_eigenvalues(rng, samples, width) for _ in range(self._matrices(width))]) / features
        inverse = 1 / (values + ridges[:, None, None])
        kept, lost = values * inverse, ridges[:, None, None] * inverse
        hidden, spare, unseen = width - values.shape[1], samples - values.shape[1], 1 - width / features
        # Each pair is for the signal in the columns seen, and for noise. Unseen columns are so much more noise.
        sums = {
            "train": (np.vecdot(values, lost**2) / samples, (np.vecdot(lost, lost) + spare) / samples),
            "test": ((np.vecdot(lost, lost) + hidden) / features, np.vecdot(kept, inverse) / features),
            "weight_norm2": (np.vecdot(kept, kept), np.vecdot(kept, inverse)),
        }
        found = {name: np.mean([seen + unseen * noise, noise], axis=-1).T for name, (seen, noise) in sums.items()}
        found["test"][:, 0] += unseen
        # The mean fit is a multiple of β, since no direction is special; distinct matrices estimate its square.
        missed = (lost.sum(axis=-1) + hidden) / width
        square = missed.mean(axis=1) ** 2 - missed.var(axis=1, ddof=1) / len(values)
        found["bias2"] = np.outer(unseen + square * width / features, [1, 0])
        found["variance"] = found["test"] - found["bias2"]
        return {name: found[name] for name in ("train", "test", "bias2", "variance", "weight_norm2")}

    @property
    def suits_threads(self) -> bool:
        return False

    def work(self) -> Array:
        """An eigenvalue of a tridiagonal matrix takes about 600 operations a row, at the speed of a matrix product."""
        side = np.minimum(self.widths, self.sampler.samples)
        return np.array([self._matrices(width) for width in self.widths]) * (600.0 * side**2 + 1e6)

    def numbers_held(self, samples: float | None = None) -> float:
        return 16.0 * min(samples or self.sampler.samples, self.widths.max()) * (4 + len(np.unique(self.ridges)))
