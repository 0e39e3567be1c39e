"""Landscape-aware algorithm selection for black-box optimisation."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Imported on first use, so that `hpcsel --help` does not wait for numba and pandas.
_HOMES = {
    "HpcselError": "core.errors",
    "InputError": "core.errors",
    "Problem": "problems.user",
    "affine": "problems.affine",
    "bbob": "problems.bbob",
    "cmop": "problems.cmop",
    "ela": "features.ela",
    "evaluate": "workflow.evaluating",
    "export": "workflow.exporting",
    "lhs": "kernels.sampling",
    "load": "workflow.results",
    "optimize": "optimizers.api",
    "pairwise_ranking_error": "learning.metrics",
    "run": "workflow.running",
    "status": "workflow.inspecting",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hpcsel' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"hpcsel.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
