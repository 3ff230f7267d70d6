"""Whether the limit is near a model of the sizes in hand, at a small part of the cost of solving for it.

The limit leaves several things out. Each has a first-order effect on the errors that the limit's own state gives, up to
a factor near 1. Their sizes are added, with no credit for any that would cancel, and the sum is the likely miss as a
share of the test error. The factors were fitted to random settings, so that the sum errs on the high side.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from overparam.asymptotics.bends import Bends
from overparam.asymptotics.errors import State
from overparam.asymptotics.modes import Problem
from overparam.asymptotics.teachers import are_ratios
from overparam.asymptotics.threshold import FEWEST_UNUSED, Nearness
from overparam.numerics import Array
from overparam.problem.grid import Grid
from overparam.problem.status import Status
from overparam.sources.teacher.teacher import Teacher
from overparam.students.ridge import BuiltIn
from overparam.students.student import Layers

MOST_MISS = 0.1
"""Of the test error, in the test error, bias² or variance, for a point that is `ok`."""

_TINY = 1e-100  # keeps an exact fit's 0/0 at 0
_LEAST_DIMENSION = 10  # for a spectrum


@dataclass(frozen=True)
class FiniteSize:
    """What the likely miss needs to know beside the state, and how large it may be."""

    student: Bends
    teacher: Bends
    most_miss: float = MOST_MISS

    def by_analogy(self) -> "FiniteSize":
        """For a fit that is judged by a ridge fit which only resembles it, and so needs room to spare."""
        return replace(self, most_miss=0.6 * MOST_MISS)

    @classmethod
    def of(cls, layers: Layers, teacher: Teacher, problem: Problem) -> "FiniteSize":
        return cls(Bends.of_student(layers, np.max(problem.features)), Bends.of_function(teacher.function))

    def is_far(self, state: State, test: Array) -> Array:
        with np.errstate(invalid="ignore", over="ignore"):  # an infinite error gives NaN, and so is far
            shares = _Shares(state, test)
            miss = self._of_few_rows(shares)
            if self.student.nonlinear:
                miss += self._of_student(shares)
            if self.teacher.nonlinear:
                miss += self._of_teacher(shares)
            if state.problem.tangent:
                miss += self._of_few_units(shares, state.problem.tangent.ridge)
            return ~(miss <= self.most_miss)

    def _of_few_rows(self, shares: "_Shares") -> Array:
        """Rare fits near the threshold; a row more or less; and the one row that fitting the features' mean takes."""
        problem = shares.state.problem
        near = Nearness.of(problem.samples, shares.rank, shares.state.chi, problem.ridge)
        rare_fits = np.minimum(near.excess, 1) + (near.unused < FEWEST_UNUSED)
        mean = 1.5 * _learned(shares.T * self.student.constant)
        return shares.variance * (1.2 * rare_fits + 2.3 / problem.samples) + mean / problem.samples

    def _of_student(self, shares: "_Shares") -> Array:
        """Its tail is learned, and so is no noise; and rows and units differ in length, which bends its linear part."""
        state, student, T, inputs = shares.state, self.student, shares.T, shares.inputs
        # The tail's share of D°, for each unit of its power; and the share of the error that follows D°.
        per_tail = (
            T / (state.problem.samples * shares.g)
            if state.problem.tangent
            else state.tail_fraction / state.problem.tail
        )
        exposed = per_tail * (1 - state.chi / shares.g + shares.variance)
        learned = student.quadratic * _learned(T * (2 * student.quadratic * inputs**2))
        learned += student.higher * _learned(T * (6 * student.higher * inputs**2 * inputs))
        miss = 1.35 * learned * (exposed + per_tail * shares.unit * state.weights_power)
        miss += (0.35 * (student.nonlinear + student.drift) * exposed + 0.55 * shares.left) * inputs
        if radial := student.radial:
            miss += (
                1.7
                * shares.unit
                * radial
                * inputs
                * (1 - state.ensemble_power)
                / (1 + T * radial * inputs * shares.both)
            )
        return miss

    def _of_teacher(self, shares: "_Shares") -> Array:
        """Its nonlinear part is learned, and changes with ‖β‖, which scatters the more the fewer inputs it leans on."""
        student, teacher, both, problem = self.student, self.teacher, shares.both, shares.state.problem
        powers = (1.1 * teacher.quadratic + 0.45 * teacher.higher) * np.maximum(shares.coefficients, shares.inputs)
        powers = powers + (4.2 * teacher.drift + 0.45 * teacher.radial) * shares.coefficients
        if student.nonlinear:
            powers = powers + 1.8 * teacher.quadratic * _learned(shares.T * (2 * student.quadratic * both**2))
            powers += 0.45 * teacher.higher * _learned(shares.T * (6 * student.higher * both**2 * both))
        if student.nonlinear and np.any(problem.is_tuned):
            # The finite model's best ridge may be far smaller, so as to learn the quadratic part as well as it can.
            signal_to_noise = np.minimum(problem.samples, problem.width) * 2 * both**2 * shares.unit * teacher.quadratic
            powers += 1.3 * problem.is_tuned * teacher.quadratic * _learned(signal_to_noise)
        return shares.unit * powers + 0.6 * shares.left * teacher.linear_drift * shares.coefficients

    def _of_few_units(self, shares: "_Shares", first_layer_ridge: float) -> Array:
        """A tangent model's first layer acts as a ridge only while its parameters far outnumber the rows."""
        problem = shares.state.problem
        spare = np.maximum(shares.rank - problem.samples, _TINY)
        reducible = 1 - problem.noise / (shares.test + _TINY)
        return 0.7 * reducible / problem.width + 0.35 * shares.T * first_layer_ridge / (shares.g * spare)


class _Shares:
    """What the error is made of, at each point.

    Attributes:
        unit: The share of the error that a label power of 1 would have, if none of it were learned.
        left, variance: Those of the linear signal that the mean fit leaves, and of one fit's variance.
        g: That of the fits which are averaged.
        rank: How many rows the student can fit exactly.
    """

    def __init__(self, state: State, test: Array) -> None:
        self.state, self.test, problem = state, test, state.problem
        self.inputs, self.coefficients, self.both = problem.overlaps or [1 / problem.features] * 3
        self.T = 1 / _TINY if state.is_saturated else state.T
        self.unit = problem.signal / (state.bias2 + (problem.noise + _TINY))
        self.left = self.unit * (state.ensemble_power + state.weights_power)
        self.variance = state.variance / (problem.members * test + _TINY)
        self.g = (state.g if problem.members == 1 else state.g + state.weights_share) + _TINY
        self.rank = problem.width if problem.tail else np.minimum(problem.width, problem.modes.count)
        if problem.tangent and problem.tangent.ridge:
            self.rank = problem.width * problem.features


def _learned(ratio: Any) -> Any:
    """1 − κ, for a mode with T·η = `ratio`. A part of degree k spreads over d^k/k! of them."""
    return ratio / (1 + ratio)


def spectrum_status(student: BuiltIn, teacher: Teacher, grid: Grid) -> Array:
    """A nonlinear student's law needs many effective columns d, and far fewer samples than its quadratic terms."""
    dimension = grid["features"]
    if teacher.input_variances is not None:
        counts, position = np.unique(dimension, return_inverse=True)
        dimension = np.array([1 / np.sum(teacher.columns(count)[0] ** 2) for count in counts])[position]
    outside = student.is_nonlinear & ((dimension < _LEAST_DIMENSION) | (grid["samples"] > dimension**2 / 4))
    return np.broadcast_to((outside & ~are_ratios(grid)) * np.int8(Status.outside_theory), grid.shape)
