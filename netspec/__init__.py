"""netspec: a neural network and its experiment in one YAML file."""

from netspec.api import graph_of, load, open_study, retest, run
from netspec.errors import DivergenceError, InputError, NetspecError
from netspec.spec.model import Spec
from netspec.study.study import Study
from netspec.study.trained import TrainedNetwork
from netspec.version import __version__

__all__ = [
    "DivergenceError",
    "InputError",
    "NetspecError",
    "Spec",
    "Study",
    "TrainedNetwork",
    "__version__",
    "graph_of",
    "load",
    "open_study",
    "retest",
    "run",
]
