"""Double descent, bias and variance: exact theory, and a fast experiment that checks it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from overparam.asymptotics.pencil import Pencil as Pencil
    from overparam.asymptotics.pencil_blocks import Gaussian as Gaussian
    from overparam.asymptotics.pencil_blocks import Symbol as Symbol
    from overparam.errors import ConvergenceError as ConvergenceError
    from overparam.errors import InputError as InputError
    from overparam.plots.figure import plot as plot
    from overparam.problem.activations import Activation as Activation
    from overparam.problem.data import Data as Data
    from overparam.problem.grid import geomspace as geomspace
    from overparam.problem.students import Linear as Linear
    from overparam.problem.students import NeuralTangent as NeuralTangent
    from overparam.problem.students import RandomFeatures as RandomFeatures
    from overparam.problem.teacher import Teacher as Teacher
    from overparam.report.diagnosis_page import write_report as write_report
    from overparam.verbs.diagnose import diagnose as diagnose
    from overparam.verbs.fit import fit as fit
    from overparam.verbs.measure import measure as measure
    from overparam.verbs.mei_montanari import mei_montanari as mei_montanari
    from overparam.verbs.spectrum import spectrum as spectrum
    from overparam.verbs.theory import theory as theory

# Names load on first use, so that `--help` and worker processes import only what they need.
_MODULES = {
    "Activation": "problem.activations",
    "Data": "problem.data",
    "InputError": "errors",
    "Linear": "problem.students",
    "RandomFeatures": "problem.students",
    "Teacher": "problem.teacher",
    "ConvergenceError": "errors",
    "NeuralTangent": "problem.students",
    "mei_montanari": "verbs.mei_montanari",
    "spectrum": "verbs.spectrum",
    "Pencil": "asymptotics.pencil",
    "Gaussian": "asymptotics.pencil_blocks",
    "Symbol": "asymptotics.pencil_blocks",
    "diagnose": "verbs.diagnose",
    "write_report": "report.diagnosis_page",
    "fit": "verbs.fit",
    "geomspace": "problem.grid",
    "measure": "verbs.measure",
    "plot": "plots.figure",
    "theory": "verbs.theory",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name in ("estimators", "networks"):
        return import_module(f"overparam.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'overparam' has no attribute {name!r}")
    return getattr(import_module(f"overparam.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
