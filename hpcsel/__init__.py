"""Landscape-aware algorithm selection for black-box optimisation."""

from importlib import import_module
from typing import Any

__version__ = "0.2.0"

# Imported on first use, so that `hpcsel --help` does not wait for numba and pandas.
_HOMES = {
    "ConstrainedProblem": "problems.constrained",
    "HpcselError": "core.errors",
    "InputError": "core.errors",
    "Problem": "problems.user",
    "StoppedError": "core.errors",
    "StoreError": "core.errors",
    "affine": "problems.affine",
    "bbob": "problems.bbob",
    "cmop": "problems.cmop",
    "constrained_features": "features.constrained.landscape",
    "ela": "features.ela",
    "evaluate": "workflow.evaluating",
    "evaluate_tables": "workflow.evaluating",
    "export": "workflow.exporting",
    "generated": "problems.generated",
    "generated_cmop": "problems.cmop_generated",
    "init": "workflow.presets",
    "lhs": "kernels.sampling",
    "load": "workflow.results",
    "many_affine": "problems.many_affine",
    "merge": "workflow.maintaining",
    "optimize": "optimizers.api",
    "pairwise_ranking_error": "learning.metrics",
    "prune": "workflow.maintaining",
    "recommend": "workflow.recommending",
    "run": "workflow.running",
    "status": "workflow.inspecting",
    "studies": "workflow.results",
    "submit": "workflow.submitting",
    "verify": "workflow.maintaining",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hpcsel' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"hpcsel.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
