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
    "affine": "problems.bbob.affine",
    "bbob": "problems.bbob",
    "cmop": "problems.cmop",
    "constrained_features": "features.constrained.landscape",
    "ela": "features.ela",
    "evaluate": "workflow.evaluate",
    "evaluate_tables": "workflow.evaluate",
    "export": "workflow.export",
    "generated": "problems.generated",
    "generated_cmop": "problems.cmop.generated",
    "init": "workflow.presets",
    "lhs": "kernels.sampling",
    "load": "workflow.results.tables",
    "many_affine": "problems.bbob.many_affine",
    "merge": "workflow.maintain",
    "optimize": "optimizers.api",
    "pairwise_ranking_error": "learning.ranking.metrics",
    "prune": "workflow.maintain",
    "recommend": "workflow.recommend",
    "run": "workflow.run.ranks",
    "status": "workflow.status",
    "studies": "workflow.results.tables",
    "submit": "workflow.slurm.submit",
    "verify": "workflow.maintain",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'hpcsel' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"hpcsel.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
