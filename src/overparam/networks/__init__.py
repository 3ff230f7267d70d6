"""PyTorch modules as students, their tangent models, and the curvature of their loss."""

from importlib.util import find_spec

from overparam.errors import needs_extra

if not find_spec("torch"):
    raise ImportError(needs_extra("overparam.networks", "torch"))

from overparam.networks.kernels import tangent_kernel
from overparam.networks.linearized import Linearized
from overparam.networks.minima import minima, minimise
from overparam.networks.network import Network
from overparam.networks.paths import lazy_training
from overparam.networks.perceptrons import perceptron
from overparam.networks.responses import curvature

__all__ = ["Linearized", "Network", "curvature", "lazy_training", "minima", "minimise", "perceptron", "tangent_kernel"]
