"""From the sums over rounds to a result's variables, standard errors and status."""

from typing import Any

import numpy as np

from overparam.experiments.estimates import NORM_SPREAD
from overparam.experiments.experiment import UNRULY, Experiment
from overparam.experiments.stopping import Stopping
from overparam.experiments.table_luck import table_variances
from overparam.experiments.tally import Tally
from overparam.numerics import Array
from overparam.problem import BEST
from overparam.problem.results import Status
from overparam.problem.splits import Splitter

TRAINING_FAULTS = ("unfinished", "diverged")


def summarise(experiment: Experiment, tally: Tally, table: Splitter | None, with_ridge: bool) -> dict[str, Array]:
    """Each estimate with its standard errors. `table` is the table that the rounds came from, if any."""
    means = dict(tally.means)
    # An estimate that is exact but for rounding still has that error.
    errors = {name: np.hypot(tally.standard_error(name), 1e-15 * np.abs(mean)) for name, mean in means.items()}
    spreads = {name: tally.spread(name) for name in means}
    if "nu" in means:  # weights that the data leave free respond without limit at ridge 0
        unbounded = (experiment.ridges == 0) & (means["nu_minus1"] > 0)
        means["nu"] = np.where(unbounded, np.inf, means["nu"])
        errors["nu"][unbounded] = spreads["nu"][unbounded] = 0
        if "phi" in means:
            unbounded &= means["kappa"] != 0
            means["phi"] = np.where(unbounded, -np.inf * np.where(means["kappa"] < 0, -1, 1), means["phi"])
            errors["phi"][unbounded] = spreads["phi"][unbounded] = 0
    if with_ridge:
        chosen = np.flatnonzero(experiment.ridges == BEST)
        columns = np.zeros((3, len(tally.rounds)))
        columns[0] = experiment.ridges
        if len(chosen):
            columns[:, chosen] = tally.chosen_ridges(chosen)
        means["best_ridge"], errors["best_ridge"], spreads["best_ridge"] = columns
    if table is None:
        return {**means, **{f"{name}_se": error for name, error in errors.items()}, "rounds": tally.rounds}

    # Where rows have no shares of their own, Hoeffding's bound serves: samples/rows of one fit's variance.
    used = experiment.sampler.samples / table.rows
    luck = {name: spread**2 * used / (1 - used) for name, spread in spreads.items()}
    if NORM_SPREAD in means:
        luck["weight_norm2"] = used * means.pop(NORM_SPREAD)
    luck |= table_variances(means, tally.mean_shares(), int(table.groups.max()) + 1, used)
    missing = np.full(len(tally.rounds), np.nan)
    names = list(dict.fromkeys(["train", "test", "bias2_plus_noise", "variance", *means]))
    return {
        **{name: means.get(name, missing) for name in names},
        **{f"{name}_se": np.sqrt(errors[name] ** 2 + luck[name]) if name in means else missing for name in names},
        **{f"{name}_mc_se": errors.get(name, missing) for name in names},
        "rounds": tally.rounds,
    }


def judge(experiment: Experiment, tally: Tally, stopping: Stopping) -> Array:
    """Each point's `Status`."""
    shortfall = stopping.rounds_needed(experiment, tally) / tally.rounds
    allowed = np.where(tally.rounds < stopping.most_rounds(experiment), 2, 1)  # a pilot's plan is only an aim
    doubts: dict[Status, Any] = {
        Status.capped: (shortfall > allowed) & (stopping.rounds is None),
        Status.no_disjoint_sets: experiment.sampler.sets == 1,
        Status.heavy_tailed: (experiment.distance_from_threshold() <= UNRULY)
        | ((shortfall > 1) & tally.one_round_rules()),
        **{Status[name]: tally.means[name] > 0 for name in TRAINING_FAULTS if name in tally.means},
    }
    return np.max([np.broadcast_to(found, len(experiment)) * status for status, found in doubts.items()], axis=0)
