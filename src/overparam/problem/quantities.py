"""The groups of quantities that `include=` can ask for."""

from collections.abc import Iterable
from typing import Any

from overparam.errors import InputError, unknown

LABEL_PARTS = ("linear", "unlearnable", "noise")

GROUPS = {
    "susceptibilities": ("chi", "kappa", "nu", "nu_minus1", "nu_0", "omega", "phi"),
    "averages": ("weight_square", "weight_overlap", "coefficient_error_square", "coefficient_error_overlap"),
    "conventions": (
        "bias2_fixed_design",
        "bias2_ensemble",
        "variance_fixed_design",
        "variance_ensemble",
        "test_ensemble",
    ),
    "anova": (
        "variance_weights",
        "variance_inputs",
        "variance_weights_inputs",
        "variance_inputs_noise",
        "variance_weights_inputs_noise",
    ),
    "label_parts": tuple(f"{whole}_from_{part}" for whole in ("train", "bias2", "variance") for part in LABEL_PARTS),
    "weakest_direction": ("smallest_eigenvalue", "spread_ratio"),
}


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


def require_meaning(include: Iterable[str], meaningful: Iterable[str], circumstance: str) -> None:
    """Refuse a group that has no meaning in this `circumstance`, and name those that do."""
    meaningful = list(meaningful)
    for group in include:
        if group not in meaningful:
            others = f"These do: {', '.join(map(repr, meaningful))}." if meaningful else "Leave `include` out."
            raise InputError(f"include={group!r} has no meaning {circumstance}. {others}")
