"""Every bias in the literature, and the parts of the variance, from the mean products of two fits' errors.

Two fits to one teacher can share their random weights, their inputs and, with the inputs, their noise. Each choice
gives a bias, and differences between them give the analysis of variance.
"""

from collections.abc import Callable

from overparam.numerics import Array

Product = Callable[[bool, bool, bool], Array]
"""Of the errors against the noise-free label, given whether the fits share weights, inputs and noise."""


def conventions_and_anova(product: Product) -> dict[str, Array]:
    nothing, weights = product(False, False, False), product(True, False, False)
    inputs, weights_inputs = product(False, True, False), product(True, True, False)
    inputs_noise, everything = product(False, True, True), product(True, True, True)
    return {
        "bias2_fixed_design": weights_inputs,
        "bias2_ensemble": nothing,
        "variance_fixed_design": everything - weights_inputs,
        "variance_ensemble": everything - nothing,
        "test_ensemble": inputs_noise,
        "variance_weights": weights - nothing,
        "variance_inputs": inputs - nothing,
        "variance_weights_inputs": (weights_inputs - inputs) - (weights - nothing),
        "variance_inputs_noise": inputs_noise - inputs,
        "variance_weights_inputs_noise": (everything - inputs_noise) - (weights_inputs - inputs),
    }
