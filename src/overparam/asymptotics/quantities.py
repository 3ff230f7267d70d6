"""The theory's optional quantities. Each group is computed only if it is asked for."""

from dataclasses import replace

import numpy as np

from overparam.asymptotics import two_fits
from overparam.asymptotics.edges import lowest_edge
from overparam.asymptotics.errors import State, product, quotient
from overparam.asymptotics.evaluate import evaluate
from overparam.asymptotics.limit_fits import LimitFits
from overparam.asymptotics.modes import Problem
from overparam.asymptotics.validity import FiniteSize
from overparam.numerics import Array
from overparam.problem.quantities import FROM_TWO_FITS, LABEL_PARTS


def quantities(
    problem: Problem, points: int, include: tuple[str, ...], finite_size: FiniteSize | None = None
) -> dict[str, Array]:
    """The errors, and the groups in `include`, at each of the problem's points. `finite_size` adds `is_far`."""

    # One plain fit has forms of its own, which keep every digit. The others take differences of two-fit products.
    is_plain = problem.is_one_plain_fit

    def at_the_ridge(state: State) -> dict[str, Array]:
        if is_plain:
            found = state.errors()
        else:
            found = two_fits.errors(LimitFits(state), problem.members, state.problem.share, include)
        if finite_size:
            found["is_far"] = finite_size.is_far(state, found["test"])
        for group in include:
            if group in _FROM_STATE and (is_plain or group not in FROM_TWO_FITS):
                found |= _FROM_STATE[group](state)
        if "susceptibilities" in include or "weakest_direction" in include:
            ridgeless = replace(state.problem, ridge=np.float64(0))
            found |= evaluate(ridgeless, state.points, without_ridge)
        return found

    def without_ridge(state: State) -> dict[str, Array]:
        found = _ridgeless_response(state) if "susceptibilities" in include else {}
        return found | lowest_edge(state) if "weakest_direction" in include else found

    return evaluate(problem, points, at_the_ridge)


def _ridgeless_response(state: State) -> dict[str, Array]:
    """ν = ν₋₁/λ + ν₀ as λ → 0: the share of the weights that the data leave free, and the response of the rest."""
    problem = state.problem
    parameters = np.minimum(problem.parameters, 1e300)
    if state.is_saturated:
        used, inverses = problem.modes.count, problem.modes.inverse_sums()[0]
        rest = quotient(inverses / problem.samples / problem.parameters, state.chi * state.r)
    else:
        used = np.minimum(problem.samples, problem.width)
        rest = quotient(state.T, problem.samples * state.chi + parameters * state.r) * (problem.parameters < np.inf)
    return {"nu_minus1": (parameters - used) / parameters, "nu_0": rest}


def _susceptibilities(state: State) -> dict[str, Array]:
    """The response of the residuals to the noise (χ), of Δβ to β (κ), and of the weights to a force (ν)."""
    problem, count = state.problem, state.problem.modes.count
    kappa = (count * state.unlearned + (problem.features - count)) / problem.features
    if state.is_saturated:
        ridgeless = _ridgeless_response(state)
        nu = np.where(ridgeless["nu_minus1"] > 0, np.inf, ridgeless["nu_0"])
        # Where κ → 0 as ν → ∞ their product has a limit: one for a projection, and one for the bare inputs.
        inverses = problem.modes.inverse_sums()[0] / problem.features
        bare = (state.chi == 0) * inverses / problem.features
        limit = np.where(problem.is_projection, quotient(inverses / problem.samples, state.chi), bare)
        both = np.where(kappa > 0, product(kappa, nu), limit)
    else:
        if problem.is_projection:
            nu = quotient(state.T / problem.samples, state.chi)
        else:
            free = (count * state.unlearned + (problem.parameters - count)) / problem.parameters
            nu = quotient(free, problem.ridge)
        both = nu * kappa
    omega = state.chi * kappa * (problem.samples / problem.features)
    return {"chi": state.chi, "kappa": kappa, "nu": nu, "omega": omega, "phi": -both}


def _averages(state: State) -> dict[str, Array]:
    """Rocks and Mehta's averages. Δβ = β − Ww is weighted by the inputs' variances, so that it adds up to an error."""
    problem, linear = state.problem, 1 - state.tail_fraction
    overlap = problem.signal * (state.ensemble_power + linear * state.weights_power + problem.modes.lost_power)
    per_weight = 1 / problem.parameters
    return {
        "weight_square": product(per_weight, state.weight_norm2),
        "weight_overlap": product(per_weight * problem.signal, state.mean_norm2),
        "coefficient_error_square": overlap + product(state.inputs_share + linear * state.weights_share, state.test),
        "coefficient_error_overlap": overlap,
    }


def _conventions(state: State) -> dict[str, Array]:
    problem = state.problem
    return {
        "bias2_fixed_design": quotient(state.bias2, state.g),
        "bias2_ensemble": state.ensemble_bias2,
        "variance_fixed_design": quotient(problem.noise * state.variance_share, state.g),
        "variance_ensemble": state.variance + problem.signal * state.weights_power,
        "test_ensemble": quotient(state.ensemble_bias2 + problem.noise, state.g + state.weights_share),
    }


def _anova(state: State) -> dict[str, Array]:
    problem, ensemble_g = state.problem, state.g + state.weights_share
    inputs = quotient(state.inputs_share, ensemble_g)  # 1/g₀ − 1
    both = quotient(state.weights_share, state.g * ensemble_g)  # 1/g − 1/g₀
    if state.is_saturated:  # at the threshold both g and g₀ vanish, and this is the limit
        both = quotient((state.chi == 0) * problem.samples / problem.width, 4 * state.r)
    weights = problem.signal * state.weights_power
    return {
        "variance_weights": weights,
        "variance_inputs": product(state.ensemble_bias2, inputs),
        "variance_weights_inputs": quotient(weights * state.variance_share, state.g)
        + product(state.ensemble_bias2, both),
        "variance_inputs_noise": product(problem.noise, inputs),
        "variance_weights_inputs_noise": product(problem.noise, both),
    }


def _label_parts(state: State) -> dict[str, Array]:
    problem = state.problem
    linear = problem.signal * (state.ensemble_power + state.weights_power + problem.modes.idle_power)
    unlearnable = problem.signal * (problem.nonlinear_power + problem.modes.unseen_power)
    powers = dict(zip(LABEL_PARTS, (linear, unlearnable, problem.noise), strict=True))
    train, variance = quotient(state.chi**2, state.g), quotient(state.variance_share, state.g)
    return {
        **{f"train_from_{part}": power * train for part, power in powers.items()},
        **{f"bias2_from_{part}": power * (part != "noise") for part, power in powers.items()},
        **{f"variance_from_{part}": product(power, variance) for part, power in powers.items()},
    }


_FROM_STATE = {
    "susceptibilities": _susceptibilities,
    "averages": _averages,
    "conventions": _conventions,
    "anova": _anova,
    "label_parts": _label_parts,
}
