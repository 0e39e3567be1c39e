"""From an algorithm's name and parameters to an optimiser."""

from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from hpcsel.core.errors import InputError, unknown
from hpcsel.optimizers.base import Optimizer

# Each class is imported when first named, and built as `Class(name, parameters)`.
COMPILED = {
    "GA": "ga:GA",
    "PSO": "pso:PSO",
    "DE": "de:DE",
    "ES": "es:ES",
    "CMA-ES": "cmaes.strategy:CMAES",
    "NSGA-III": "multi.nsga3:NSGA3",
    "MOEA/D-IEpsilon": "multi.moead:MOEADIEpsilon",
    "C-TAEA": "multi.ctaea:CTAEA",
}


def make_optimizer(name: str, parameters: Mapping[str, Any], base: Path) -> Optimizer:
    """The optimiser that a study file or a call names. A user's file is relative to `base`."""
    if name in COMPILED:
        return _load(COMPILED[name])(name, parameters)
    if name.startswith("pymoo:"):
        multiobjective = _load("pymoo_classes:is_multiobjective")(name)
        adapter = (
            "multi.pymoo_adapter:MultiPymoo" if multiobjective else "pymoo_adapter:SinglePymoo"
        )
        return _load(adapter)(name, parameters)
    if ":" in name:
        return _load("user:UserOptimizer").from_reference(name, parameters, base)
    raise InputError(
        f"{unknown('algorithm', name, COMPILED)} (others are named pymoo:NAME or FILE.py:NAME)"
    )


def _load(reference: str) -> Any:
    module, name = reference.split(":")
    return getattr(import_module(f"hpcsel.optimizers.{module}"), name)
