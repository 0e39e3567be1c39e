"""pymoo's algorithms by name, and their keywords, of which pymoo accepts any in silence."""

import difflib
import functools
import inspect
import re
from collections.abc import Iterator, Mapping
from importlib import import_module
from pkgutil import iter_modules, resolve_name
from typing import Any

from pymoo.core.algorithm import Algorithm

from hpcsel.core.errors import InputError, unknown
from hpcsel.optimizers.parameters import (
    Crossover,
    Mutation,
    int_if_whole,
    is_json,
    like_default,
    plain,
    validate,
)

_PACKAGES = ("pymoo.algorithms.soo.nonconvex", "pymoo.algorithms.moo")
_UNSUITED = {
    "BGA": "it searches bit strings, not a box",
    "Optuna": "it cannot be seeded; wrap Optuna in a function of your own, FILE.py:NAME",
    "PINSGA2": "it asks a person to rank solutions",
}
# hpcsel sets these itself, or would never show their effect.
_RESERVED = {
    *("termination", "seed", "evaluator", "callback", "archive", "save_history"),
    *("output", "display", "verbose", "return_least_infeasible", "termination_callback"),
}
# Every genetic algorithm accepts these, but only those that name them use them.
_MATING = {"selection", "crossover", "mutation", "mating", "survival", "repair"}
_SAMPLINGS = {"random": "rnd:FloatRandomSampling", "lhs": "lhs:LHS"}
_OPERATORS = {"crossover": (Crossover, "sbx:SBX"), "mutation": (Mutation, "pm:PM")}


def algorithms(like: str = "") -> Iterator[tuple[str, Any]]:
    """Names and classes. Imports are slow, so modules with a name `like` the given come first."""
    likeness = {
        f"{package}.{found.name}": difflib.SequenceMatcher(a=found.name, b=like.lower()).ratio()
        for package in _PACKAGES
        for found in iter_modules(import_module(package).__path__)
    }
    for module in sorted(likeness, key=lambda module: -likeness[module]):
        try:
            classes = inspect.getmembers(import_module(module), inspect.isclass)
        except Exception as error:  # pymoo raises a bare Exception for a missing dependency
            if likeness[module] == 1:
                raise InputError(f"pymoo:{like} cannot be imported: {error}") from error
            continue
        yield from ((n, c) for n, c in classes if c.__module__ == module and Algorithm in c.__mro__)


@functools.cache
def find_class(name: str) -> Any:
    """The class that `pymoo:NAME` names."""
    short = name.removeprefix("pymoo:")
    if short in _UNSUITED:
        raise InputError(f"{name} cannot run here: {_UNSUITED[short]}")
    if found := next((found for known, found in algorithms(short) if known == short), None):
        return found
    raise InputError(
        unknown("pymoo algorithm", short, sorted(dict(algorithms()).keys() - _UNSUITED))
    )


def is_multiobjective(name: str) -> bool:
    return ".moo." in find_class(name).__module__


def keyword_defaults(algorithm_class: Any) -> dict[str, Any]:
    """The keywords that the class and its parents really read, with their defaults."""
    constructors = [vars(c)["__init__"] for c in algorithm_class.__mro__ if "__init__" in vars(c)]
    lineage = {parent.__name__ for parent in algorithm_class.__mro__}
    defaults: dict[str, Any] = {}
    for constructor in constructors[:-1]:  # the last is object's
        parameters = list(inspect.signature(constructor).parameters.values())[1:]
        named = [p for p in parameters if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)]
        if constructor.__qualname__ == "GeneticAlgorithm.__init__":
            named = [p for p in named if p.name not in _MATING]
        defaults = {p.name: p.default for p in named} | defaults
        if not any(p.kind is p.VAR_KEYWORD for p in parameters):
            break
    if "DE" in lineage:  # it hands its keywords to its variant
        defaults = {"F": 0.5, "CR": 0.2, "jitter": False, "prob_mut": 0.1} | defaults
    if "CMAES" in lineage:  # and this one to pycma
        defaults = (
            dict.fromkeys(import_module("cma").CMAOptions(), inspect.Parameter.empty) | defaults
        )
    return {key: value for key, value in defaults.items() if key not in _RESERVED}


def _checked(name: str, key: str, value: Any, default: Any) -> Any:
    """`value` in its one recorded form, if it is of the default's kind."""
    if key in _OPERATORS:
        return validate(_OPERATORS[key][0], f"{name} {key}", value).as_data()
    if key == "sampling":
        if str(value).lower() not in _SAMPLINGS:
            raise InputError(f"{name}: {unknown('sampling', value, _SAMPLINGS)}")
        return value.lower()
    if not is_json(value):
        raise InputError(f"{name}: {key} must be a finite number, text or a list, not {value!r}")
    if default is None or default is inspect.Parameter.empty:
        return int_if_whole(value)
    if key == "eliminate_duplicates":
        default = True
    kinds = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
    if type(default) not in kinds:
        raise InputError(f"{name}: {key} takes an object; set it in a function, FILE.py:NAME")
    value = like_default(value, default)
    # Some real parameters have a whole default, such as the index 20 of a distribution.
    real = type(default) is int and type(value) is float and not re.search("^n_|size", key)
    if type(value) is not type(default) and not real:
        raise InputError(f"{name}: {key} must be {kinds[type(default)]}, not {value!r}")
    return value


def checked_keywords(
    name: str, given: Mapping[str, Any], defaults: Mapping[str, Any]
) -> dict[str, Any]:
    checked = {}
    for key, value in plain(given).items():
        if key not in defaults:
            raise InputError(f"{name}: {unknown('parameter', key, defaults)}")
        checked[key] = _checked(name, key, value, defaults[key])
    return checked


def with_operators(keywords: Mapping[str, Any]) -> dict[str, Any]:
    """Checked keywords, with pymoo's objects for the sampling, the crossover and the mutation."""
    arguments = dict(keywords)
    if sampling := keywords.get("sampling"):
        arguments["sampling"] = resolve_name(f"pymoo.operators.sampling.{_SAMPLINGS[sampling]}")()
    for key in keywords.keys() & _OPERATORS:
        operator = resolve_name(f"pymoo.operators.{key}.{_OPERATORS[key][1]}")
        arguments[key] = operator(**keywords[key])
    return arguments
