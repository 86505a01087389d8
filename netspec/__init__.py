"""netspec: a neural network and its experiment in one YAML file."""

from netspec.api import graph_of, load, open_study, run
from netspec.errors import DivergenceError, InputError, NetspecError
from netspec.spec.model import Spec
from netspec.study.study import Study
from netspec.version import __version__

__all__ = [
    "DivergenceError",
    "InputError",
    "NetspecError",
    "Spec",
    "Study",
    "__version__",
    "graph_of",
    "load",
    "open_study",
    "run",
]
