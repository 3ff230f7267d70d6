"""Making sure that a checkpoint belongs to the call in hand.

A fingerprint catches other data and arguments. It cannot see into a user's code, whose closures, defaults and globals
may have changed. So for such code one stored batch of rounds is run again, and must come out the same.
"""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

import numpy as np

from overparam.experiments import format_1
from overparam.experiments.checkpoint import Checkpoint
from overparam.experiments.planning import Plan
from overparam.experiments.runner import Runner
from overparam.problem.rounds import Evidence

_TOLERANCE = 1e-6
"""In proportion. Another machine rounds differently, and float32 leaves about this much."""

_OTHER_CALL = "belongs to other data or arguments; only rtol, rounds, max_rounds, against and workers may change."


def resume(checkpoint: Checkpoint, plan: Plan, made_by: dict[str, Any], runner: Runner) -> None:
    """Begin the checkpoint, go on with it, or refuse it. Rounds that have been superseded can only be read."""
    own, stored = fingerprint(plan, made_by), checkpoint.stored
    if stored and stored.version == 1:
        _check_format_1(checkpoint, plan, made_by, runner)
    elif stored and stored.fingerprint != own:
        checkpoint.refuse(f"{_OTHER_CALL} It was made by: {stored.description}.")
    elif stored:
        for entrant in plan.entrants:
            if entrant.student.runs_user_code or plan.question.scorers:
                _require_same_rounds(checkpoint, plan, entrant.experiments, runner, repr(entrant.student))
    checkpoint.begin(own, json.dumps(made_by))


def fingerprint(plan: Plan, made_by: dict[str, Any]) -> str:
    """A hash of all that a round depends on. It is made from values alone, so that it outlives library versions."""
    settings = {**made_by, "source": {**made_by["source"], "name": None}}  # a file may be renamed
    students = [
        [entrant.student.identity(), {name: entrant.grid.flat(name).tolist() for name in entrant.grid.axes}]
        for entrant in plan.entrants
    ]
    rounds = [
        [type(one.fitter).__name__, one.sampler.columns, int(one.fitter.repeats().sum())] for one in plan.experiments
    ]
    digest = hashlib.sha256(json.dumps([settings, students, rounds], sort_keys=True).encode())
    for array in plan.source.identity(np.unique(plan.entrants[0].grid["features"])):
        digest.update(np.ascontiguousarray(array, dtype="<f8").data)
    return digest.hexdigest()


def _check_format_1(checkpoint: Checkpoint, plan: Plan, made_by: dict[str, Any], runner: Runner) -> None:
    assert checkpoint.stored
    (entrant, *others), source = plan.entrants, plan.source
    is_new_kind = (
        others
        or made_by["verb"] != "measure"
        or plan.question.loss != "squared"
        or plan.question.scorers
        or made_by["source"].keys() & {"times", "weights"}
        or (plan.is_paired and source.own_table is None)
    )
    known = () if is_new_kind else format_1.fingerprints(made_by, entrant.student, source, entrant.grid)
    if checkpoint.stored.fingerprint not in known:
        made_with = json.loads(checkpoint.stored.description)["student"]["kind"]
        if entrant.student.is_classifier and made_with != entrant.student.kind:
            checkpoint.refuse(
                f"holds rounds of {made_with}, and this call measures the classifier {entrant.student!r}, so none can "
                "be added. Earlier commands fitted regressors to class labels. `read_checkpoint` shows the rounds."
            )
        checkpoint.refuse(f"{_OTHER_CALL} It was made by: {checkpoint.stored.description}.")
    reasons = format_1.corrections(entrant.student, source, entrant.grid)
    if reasons and not all(_comes_out_the_same(checkpoint, [one], runner) for one in entrant.experiments):
        checkpoint.refusal = (
            f"holds rounds from an earlier release, in which {', or '.join(reasons)}. They measured another thing than "
            "new rounds would, so none can be added. The call that made it still reads them."
        )
    elif not reasons and entrant.student.runs_user_code:
        _require_same_rounds(checkpoint, plan, entrant.experiments, runner, repr(entrant.student))


def _require_same_rounds(
    checkpoint: Checkpoint, plan: Plan, experiments: Sequence[int], runner: Runner, student: str
) -> None:
    # Format 1 does not say which rounds were trained together, and a network's dropout depends on that.
    if checkpoint.stored and checkpoint.stored.draws == 1:
        experiments = [number for number in experiments if plan.experiments[number].fitter.rounds_together == 1]
    if not _comes_out_the_same(checkpoint, experiments, runner):
        checkpoint.refuse(
            f"belongs to another model: a stored round of {student} came out differently when it was run again, so its "
            "code, a scorer's, or something that they use has changed."
        )


def _comes_out_the_same(checkpoint: Checkpoint, experiments: Sequence[int], runner: Runner) -> bool:
    """Whether the first stored batch of any of these experiments does."""
    for experiment in experiments:
        if batch := checkpoint.first_batch(experiment):
            phase, rounds = batch
            stored = [checkpoint.load(experiment, phase, *one) for one in rounds]
            again = runner.repeat(experiment, phase, rounds)
            if (distance := _distance(stored, again)) <= _TOLERANCE:
                return True
            # A model with randomness that no seed reaches never repeats itself. It passes if it is no further from its
            # stored rounds than twenty times its own scatter.
            return distance <= 20 * _distance(again, runner.repeat(experiment, phase, rounds)) < np.inf
    return True


def _distance(first: Sequence[Evidence], second: Sequence[Evidence]) -> float:
    """The greatest difference in a value, in proportion to its size or, for a small one, to the test error's."""
    greatest = 0.0
    for one, other in zip(first, second, strict=True):
        if one.values.keys() != other.values.keys():
            return np.inf
        floor = np.abs(one.values["test"]) + 1e-12 * one.values.get("baseline", 1.0)
        for name in one.values.keys() - {"best_ridge", "weight_norm2_spread"}:
            a, b = one.values[name], other.values[name]
            with np.errstate(all="ignore"):
                apart = np.abs(a - b) / (np.abs(a) + (floor if name in ("train", "variance", "bias2") else 0))
            same = (a == b) | (np.isnan(a) & np.isnan(b))
            greatest = max(greatest, np.where(same, 0, np.nan_to_num(apart, nan=np.inf)).max())
    return greatest
