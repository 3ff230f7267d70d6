"""One record for each quantity that a result can hold, and the groups of them that `include=` asks for."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any

from overparam.errors import InputError, unknown


class Need(Enum):
    """What a quantity needs in order to have a meaning. Each value describes a call that lacks it."""

    TEACHER = "on Data or on a teacher's signs, whose signal and noise are not known apart"
    TABLE = "on a Teacher, which has no rows of its own"
    FULL_TRAINING = "with a training_time, since it describes a minimum"
    EXPLICIT_WEIGHTS = "in a measurement at width=inf, which has no explicit weights"
    FIXED_RIDGE = "with ridge='best', under which a fit is not linear in its labels"


class Reduction(Enum):
    """How the rounds' values become one."""

    MEAN = auto()
    MEDIAN = auto()  # for a value that can be infinite in some rounds
    MEAN_BY_ROW = auto()  # for each row of a table, the mean over the rounds that tested it


@dataclass(frozen=True)
class Quantity:
    """A variable of a result.

    Attributes:
        name: Its name there.
        label: Its name in a picture, if that is not just `name` with spaces.
        group: The `include` that adds it. Without one, it is there wherever it has a meaning.
        needs: What a call must have for it to have a meaning.
        reduction: How rounds reduce it.
        is_loss: Whether it is in the units of the loss, so that it can share an axis with the test error.
        has_test_noise: Whether it holds the noise of a teacher's test label, which is known and so never sampled.
        peaks: Whether it can grow without bound at the interpolation threshold.
        is_compared: Whether it has paired differences.
        is_printed: Whether the commands give it a column.
        is_reported: Whether results hold it. If not, it only feeds a standard error or a status.
    """

    name: str
    label: str = ""
    group: str | None = None
    needs: tuple[Need, ...] = ()
    reduction: Reduction = Reduction.MEAN
    is_loss: bool = False
    has_test_noise: bool = False
    peaks: bool = True
    is_compared: bool = False
    is_printed: bool = True
    is_reported: bool = True

    def __str__(self) -> str:
        return self.label or self.name.removeprefix("param_").replace("bias2", "bias²").replace("_", " ")


LABEL_PARTS = ("linear", "unlearnable", "noise")

_SUSCEPTIBILITY: dict[str, Any] = {"group": "susceptibilities", "needs": (Need.EXPLICIT_WEIGHTS, Need.FULL_TRAINING)}
_AVERAGE: dict[str, Any] = {"group": "averages", "needs": (Need.TEACHER, Need.EXPLICIT_WEIGHTS, Need.FULL_TRAINING)}
_CONVENTION: dict[str, Any] = {"group": "conventions", "needs": (Need.TEACHER,), "is_loss": True}
_ANOVA: dict[str, Any] = {"group": "anova", "needs": (Need.TEACHER,), "is_loss": True}
_LABEL_PART: dict[str, Any] = {"group": "label_parts", "needs": (Need.TEACHER, Need.FIXED_RIDGE), "is_loss": True}
_ROW: dict[str, Any] = {"group": "rows", "needs": (Need.TABLE,), "reduction": Reduction.MEAN_BY_ROW, "is_loss": True}

_RECORDS = (
    Quantity("train", "training error", is_loss=True, peaks=False),
    Quantity("test", "test error", is_loss=True, has_test_noise=True, is_compared=True),
    Quantity("bias2", needs=(Need.TEACHER,), is_loss=True, peaks=False),
    Quantity("bias2_plus_noise", "bias² + noise", needs=(Need.TABLE,), is_loss=True),
    Quantity("variance", is_loss=True),
    Quantity("weight_norm2", "‖w‖²", is_printed=False),
    Quantity("baseline", needs=(Need.TABLE,), is_loss=True, is_printed=False),
    Quantity("error_rate", needs=(Need.TABLE,), peaks=False, is_compared=True),
    Quantity("best_ridge", reduction=Reduction.MEDIAN),
    Quantity("weight_norm2_spread", is_reported=False),  # the variance of ‖w‖² between a draw's training sets
    Quantity("clipped", is_reported=False),  # the share of test rows whose log loss was cut off
    Quantity("difference", "difference in test error"),
    Quantity("chi", "χ", peaks=False, **_SUSCEPTIBILITY),
    Quantity("kappa", "κ", peaks=False, **_SUSCEPTIBILITY),
    Quantity("nu", "ν", **_SUSCEPTIBILITY),
    Quantity("nu_minus1", "ν₋₁", peaks=False, **_SUSCEPTIBILITY),
    Quantity("nu_0", "ν₀", **_SUSCEPTIBILITY),
    Quantity("omega", "ω", peaks=False, **_SUSCEPTIBILITY),
    Quantity("phi", "ϕ", **_SUSCEPTIBILITY),
    Quantity("weight_square", **_AVERAGE),
    Quantity("weight_overlap", **_AVERAGE),
    Quantity("coefficient_error_square", **_AVERAGE),
    Quantity("coefficient_error_overlap", **_AVERAGE),
    Quantity("bias2_fixed_design", **_CONVENTION),
    Quantity("bias2_ensemble", "bias² (ensemble)", **_CONVENTION),
    Quantity("variance_fixed_design", **_CONVENTION),
    Quantity("variance_ensemble", "variance (ensemble)", **_CONVENTION),
    Quantity("test_ensemble", has_test_noise=True, **_CONVENTION),
    Quantity("variance_weights", **_ANOVA),
    Quantity("variance_inputs", **_ANOVA),
    Quantity("variance_weights_inputs", **_ANOVA),
    Quantity("variance_inputs_noise", **_ANOVA),
    Quantity("variance_weights_inputs_noise", **_ANOVA),
    *(
        Quantity(f"{whole}_from_{part}", peaks=whole == "variance", **_LABEL_PART)
        for whole in ("train", "bias2", "variance")
        for part in LABEL_PARTS
    ),
    Quantity("smallest_eigenvalue", group="weakest_direction", needs=(Need.FULL_TRAINING,), peaks=False),
    Quantity("spread_ratio", "spread of training rows / test rows", group="weakest_direction", peaks=False),
    Quantity("row_test", **_ROW),
    Quantity("row_variance", **_ROW),
    Quantity("row_bias2_plus_noise", **_ROW),
    Quantity("separable", "share of training sets that are separable", peaks=False),
    # Networks
    Quantity("interpolated", peaks=False),
    Quantity("gap", peaks=False),
    Quantity("minimum_width", "width of the minimum", peaks=False),
    Quantity("train_network", "network", is_loss=True, peaks=False),
    Quantity("train_linearized", "its linearisation", is_loss=True, peaks=False),
)

QUANTITIES = {record.name: record for record in _RECORDS}

GROUPS = {
    group: tuple(record.name for record in _RECORDS if record.group == group)
    for group in dict.fromkeys(record.group for record in _RECORDS)
    if group
}

FROM_TWO_FITS = ("conventions", "anova", "label_parts")
"""The groups that need only fits' errors and their products, and no explicit weights."""


def quantity(name: str) -> Quantity:
    """The record of `name`. One that has none, such as a user's scorer, is a plain mean."""
    return QUANTITIES.get(name) or Quantity(name, is_compared=True)


def parse_include(include: Any) -> tuple[str, ...]:
    """One group's name, or several, in their standard order."""
    include = () if include is None else include
    names = list(include) if isinstance(include, Iterable) and not isinstance(include, str) else [include]
    for name in names:
        if not isinstance(name, str) or name not in GROUPS:
            raise unknown("include", name, GROUPS)
    return tuple(group for group in GROUPS if group in names)


def splits_variance(include: Iterable[str]) -> bool:
    """Whether a group tells the variance's sources apart, which takes two draws of the weights and of the noise."""
    return not {"conventions", "anova"}.isdisjoint(include)


def require_meaning(include: Iterable[str], offered: Collection[str], by: str, lacks: Collection[Need]) -> None:
    """Refuse a group that has no meaning in a call, and name those that do.

    Args:
        offered: The groups that the student or the method can give.
        by: That student or method, as in "for Linear()".
        lacks: The needs that the call does not meet.
    """

    def obstacle(group: str) -> str | None:
        lacking = [need.value for name in GROUPS[group] for need in QUANTITIES[name].needs if need in lacks]
        return by if group not in offered else lacking[0] if lacking else None

    for group in include:
        if circumstance := obstacle(group):
            possible = [repr(other) for other in GROUPS if not obstacle(other)]
            others = f"These do: {', '.join(possible)}." if possible else "Leave `include` out."
            raise InputError(f"include={group!r} has no meaning {circumstance}. {others}")
