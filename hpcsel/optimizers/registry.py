"""From an algorithm's name and parameters to an optimiser."""

import functools
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from hpcsel.core.errors import InputError, unknown
from hpcsel.optimizers.base import CompiledOptimizer, Optimizer

# Each algorithm is a subclass of `Searches`, which is imported when first named.
COMPILED = {
    "GA": "single.ga:GA",
    "PSO": "single.pso:PSO",
    "DE": "single.de:DE",
    "ES": "single.es:ES",
    "CMA-ES": "single.cmaes.strategy:CMAES",
    "L-SHADE": "single.shade.algorithms:LSHADE",
    "jSO": "single.shade.algorithms:JSO",
    "random-search": "single.random_search:RandomSearch",
    "IPOP-CMA-ES": "single.cmaes.restarted.strategies:IPOP",
    "BIPOP-CMA-ES": "single.cmaes.restarted.strategies:BIPOP",
    "lq-CMA-ES": "single.cmaes.restarted.lq:LQ",
    "BFGS": "single.local.bfgs:BFGS",
    "trust-region": "single.local.trust_region:TrustRegion",
    "Nelder-Mead": "single.local.nelder_mead:NelderMead",
    "Brent-STEP": "single.local.brent_step:BrentSTEP",
    "auto": "auto.algorithm:Auto",
    "NSGA-III": "multi.nsga3:NSGA3",
    "MOEA/D-IEpsilon": "multi.moead:MOEADIEpsilon",
    "C-TAEA": "multi.ctaea:CTAEA",
    "NSGA-II": "multi.nsga2:NSGA2",
    "GDE3": "multi.gde3:GDE3",
}


def make_optimizer(name: str, parameters: Mapping[str, Any], base: Path | None = None) -> Optimizer:
    """The optimiser that a study file or a call names.

    A user's file is relative to `base`, or else to the working folder.
    """
    if name in COMPILED:
        is_multi = COMPILED[name].startswith("multi.")
        kind = _load("multi.base:CompiledMultiOptimizer") if is_multi else CompiledOptimizer
        return kind(name, parameters, _load(COMPILED[name]))
    if name.startswith("pymoo:"):
        multiobjective = _load("adapters.pymoo_classes:is_multiobjective")(name)
        adapter = (
            "adapters.pymoo_multi:MultiPymoo"
            if multiobjective
            else "adapters.pymoo_single:SinglePymoo"
        )
        return _load(adapter)(name, parameters)
    if name.startswith("scipy:"):
        return _load("adapters.scipy_methods:ScipyOptimizer")(name, parameters)
    if ":" in name:
        return _load("adapters.user:UserOptimizer").from_reference(
            name, parameters, base or Path.cwd()
        )
    if meant := next((known for known in _names() if _letters(known) == _letters(name)), None):
        raise InputError(f"unknown algorithm {name!r}; did you mean {meant!r}?")
    others = "others are named scipy:NAME, pymoo:NAME or FILE.py:NAME"
    raise InputError(f"{unknown('algorithm', name, COMPILED)} ({others})")


@functools.cache
def _load(reference: str) -> Any:
    return resolve_name(f"hpcsel.optimizers.{reference}")


def _names() -> Iterator[str]:
    """Ours come first, since it takes seconds to import all of pymoo's."""
    yield from COMPILED
    yield from (f"pymoo:{name}" for name, _ in _load("adapters.pymoo_classes:algorithms")())
    yield from (f"scipy:{name}" for name in _load("adapters.scipy_methods:NAMES"))


def _letters(name: str) -> str:
    """What NSGA-II and nsga2, or Nelder-Mead and NelderMead, have in common."""
    letters = re.sub(r"^pymoo:|^scipy:|[\W_]", "", name).upper()
    return letters.replace("III", "3").replace("II", "2")
