"""The figures of both papers, and some that go beyond them.

Each is a short module on the public interface, so it doubles as an example. A module's docstring is its title and
caption, and its `make(effort)` returns a `Reproduction`.
"""

FIGURES = {
    "rocks-mehta-1": "double descent in linear regression and in random features",
    "rocks-mehta-2": "linear regression: errors, bias, variance and spectra",
    "rocks-mehta-3": "random features: errors, bias, variance and spectra",
    "rocks-mehta-4": "poorly sampled directions lead to overfitting",
    "rocks-mehta-5": "biased models read signal as noise",
    "rocks-mehta-6": "the susceptibilities",
    "rocks-mehta-conventions": "the rival definitions of bias",
    "mei-double-descent": "the risk of random features, without and with a small penalty",
    "mei-snr": "the risk against width, at high and low signal-to-noise",
    "mei-optimal-ridge": "the best penalty, against width and against noise",
    "mei-misspecified": "the misspecified linear model",
    "mei-gaussian-equivalence": "an activation acts as its linear part plus noise",
    "mei-neural-tangent": "double descent in a linearised network",
    "belkin-digits": "random features on handwritten digits",
    "finite-size": "the limit, the finite theory and measurement, side by side",
    "multiple-descent": "a peak for each degree that a kernel learns",
    "rbf-learning-curve": "an RBF kernel learns one degree after another",
    "ensemble": "an ensemble removes the peak",
    "shifted-test-set": "test inputs unlike the training inputs",
    "early-stopping": "early stopping removes the peak",
    "logistic-double-descent": "the logistic loss peaks where the rows become separable",
    "network-double-descent": "a network on noisy labels, and its minima through the threshold (needs PyTorch)",
    "network-lazy-training": "wide networks follow their linearisation (needs PyTorch)",
    "network-hessian": "a network's spectrum and susceptibilities through the threshold (needs PyTorch)",
}
