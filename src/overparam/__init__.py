"""Double descent, bias and variance: exact theory, and a fast experiment that checks it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.2.0"

if TYPE_CHECKING:
    from overparam.asymptotics.pencil import Pencil as Pencil
    from overparam.asymptotics.pencil_blocks import Gaussian as Gaussian
    from overparam.asymptotics.pencil_blocks import Symbol as Symbol
    from overparam.errors import ConvergenceError as ConvergenceError
    from overparam.errors import FitError as FitError
    from overparam.errors import InputError as InputError
    from overparam.errors import Note as Note
    from overparam.plots.figure import plot as plot
    from overparam.problem.activations import Activation as Activation
    from overparam.problem.grid import geomspace as geomspace
    from overparam.report.diagnosis_page import write_report as write_report
    from overparam.sources.table.data import Data as Data
    from overparam.sources.teacher.teacher import Teacher as Teacher
    from overparam.students.ensemble import Ensemble as Ensemble
    from overparam.students.kernel import Kernel as Kernel
    from overparam.students.ridge import Linear as Linear
    from overparam.students.ridge import NeuralTangent as NeuralTangent
    from overparam.students.ridge import RandomFeatures as RandomFeatures
    from overparam.verbs.compare import compare as compare
    from overparam.verbs.diagnose import diagnose as diagnose
    from overparam.verbs.fit import fit as fit
    from overparam.verbs.measure import measure as measure
    from overparam.verbs.mei_montanari import mei_montanari as mei_montanari
    from overparam.verbs.read_checkpoint import read_checkpoint as read_checkpoint
    from overparam.verbs.spectrum import spectrum as spectrum
    from overparam.verbs.theory import theory as theory

# Names load on first use, so that `--help` and worker processes import only what they need.
_MODULES = {
    "Activation": "problem.activations",
    "Data": "sources.table.data",
    "InputError": "errors",
    "FitError": "errors",
    "Note": "errors",
    "read_checkpoint": "verbs.read_checkpoint",
    "compare": "verbs.compare",
    "Ensemble": "students.ensemble",
    "Kernel": "students.kernel",
    "Linear": "students.ridge",
    "RandomFeatures": "students.ridge",
    "Teacher": "sources.teacher.teacher",
    "ConvergenceError": "errors",
    "NeuralTangent": "students.ridge",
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
