"""netspec: a neural network and its experiment in one YAML file."""

import importlib
from typing import TYPE_CHECKING

from netspec.errors import DivergenceError, InputError, NetspecError
from netspec.version import __version__

if TYPE_CHECKING:
    from netspec.api import (
        SearchResult,
        Spec,
        Study,
        TrainedNetwork,
        graph_of,
        load,
        open_study,
        retest,
        run,
        run_search,
    )
else:

    def __getattr__(name: str) -> object:
        """Import the interface on first use, so that the command can see to Ctrl-C before the slow imports begin."""
        if name not in __all__:
            raise AttributeError(f"module 'netspec' has no attribute {name!r}")
        return getattr(importlib.import_module("netspec.api"), name)

    def __dir__() -> list[str]:
        return __all__


__all__ = [
    "DivergenceError",
    "InputError",
    "NetspecError",
    "SearchResult",
    "Spec",
    "Study",
    "TrainedNetwork",
    "__version__",
    "graph_of",
    "load",
    "open_study",
    "retest",
    "run",
    "run_search",
]
