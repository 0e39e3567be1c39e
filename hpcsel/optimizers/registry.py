"""From an algorithm's name and parameters to an optimiser."""

import re
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from hpcsel.core.errors import InputError, unknown
from hpcsel.optimizers.base import Optimizer

# Each class is imported when first named, and built as `Class(name, parameters)`.
COMPILED = {
    "GA": "single.ga:GA",
    "PSO": "single.pso:PSO",
    "DE": "single.de:DE",
    "ES": "single.es:ES",
    "CMA-ES": "single.cmaes.strategy:CMAES",
    "NSGA-III": "multi.nsga3:NSGA3",
    "MOEA/D-IEpsilon": "multi.moead:MOEADIEpsilon",
    "C-TAEA": "multi.ctaea:CTAEA",
}


def make_optimizer(name: str, parameters: Mapping[str, Any], base: Path) -> Optimizer:
    """The optimiser that a study file or a call names. A user's file is relative to `base`."""
    if name in COMPILED:
        return _load(COMPILED[name])(name, parameters)
    if name.startswith("pymoo:"):
        multiobjective = _load("adapters.pymoo_classes:is_multiobjective")(name)
        adapter = (
            "adapters.pymoo_multi:MultiPymoo"
            if multiobjective
            else "adapters.pymoo_single:SinglePymoo"
        )
        return _load(adapter)(name, parameters)
    if ":" in name:
        return _load("adapters.user:UserOptimizer").from_reference(name, parameters, base)
    if meant := _spellings().get(_letters(name)):
        raise InputError(f"unknown algorithm {name!r}; did you mean {meant!r}?")
    raise InputError(
        f"{unknown('algorithm', name, COMPILED)} (others are named pymoo:NAME or FILE.py:NAME)"
    )


def _load(reference: str) -> Any:
    return resolve_name(f"hpcsel.optimizers.{reference}")


def _spellings() -> dict[str, str]:
    in_pymoo = _load("adapters.pymoo_classes:algorithm_modules")()
    spellings = {_letters(name): f"pymoo:{name}" for name in in_pymoo}
    return spellings | {_letters(name): name for name in COMPILED}


def _letters(name: str) -> str:
    """What NSGA-II and nsga2, or Nelder-Mead and NelderMead, have in common."""
    return re.sub(r"[\W_]", "", name).upper().replace("III", "3").replace("II", "2")
