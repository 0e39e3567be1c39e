"""pymoo's algorithms by name: finding a class, checking its keywords, and seeding it.

pymoo accepts any keyword in silence, shares its default operators between instances, and
falls back on unseeded generators. This module closes those three holes.
"""

import copy
import functools
import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
import pymoo

from hpcsel.core.errors import InputError, unknown
from hpcsel.optimizers.base import Optimizer
from hpcsel.optimizers.settings import Crossover, Mutation, int_if_whole, plain, validate
from hpcsel.optimizers.tracking import seeded_globals, small_seed
from hpcsel.optimizers.user import is_json, like_default

_FOLDERS = ("soo/nonconvex", "moo")
_ROOTS = {"Algorithm", "GeneticAlgorithm", "LocalSearch", "LoopwiseAlgorithm"}
_UNSUITED = {
    "BGA": "it searches bit strings, not a box",
    "Optuna": "it cannot be seeded; wrap Optuna in a function of your own, FILE.py:NAME",
}
# hpcsel sets these itself, or would never show their effect.
_RESERVED = {
    *("termination", "seed", "evaluator", "callback", "archive", "save_history"),
    *("output", "display", "verbose", "return_least_infeasible"),
}
# Every genetic algorithm accepts these, but only those that name them use them.
_MATING = {"selection", "crossover", "mutation", "mating", "survival", "repair"}
_SAMPLINGS = {"random": "rnd:FloatRandomSampling", "lhs": "lhs:LHS"}
_OPERATORS = {"crossover": (Crossover, "sbx:SBX"), "mutation": (Mutation, "pm:PM")}


@functools.cache
def algorithm_modules() -> dict[str, str]:
    """Each algorithm's module. The sources are only read: importing them all takes seconds."""
    classes = {}
    for folder in _FOLDERS:
        for file in sorted(Path(pymoo.__file__).parent.glob(f"algorithms/{folder}/*.py")):
            module = f"pymoo.algorithms.{folder.replace('/', '.')}.{file.stem}"
            for name, base in re.findall(r"^class (\w+)\((\w+)", file.read_text("utf-8"), re.M):
                classes[name] = module, base

    def is_algorithm(name: str) -> bool:
        return name in _ROOTS or (name in classes and is_algorithm(classes[name][1]))

    return {name: module for name, (module, _) in classes.items() if is_algorithm(name)}


def _module_of(name: str) -> str:
    short, modules = name.removeprefix("pymoo:"), algorithm_modules()
    if short in _UNSUITED:
        raise InputError(f"{name} cannot run here: {_UNSUITED[short]}")
    if short not in modules:
        raise InputError(unknown("pymoo algorithm", short, sorted(modules.keys() - _UNSUITED)))
    return modules[short]


def is_multiobjective(name: str) -> bool:
    return ".moo." in _module_of(name)


def find_class(name: str) -> Any:
    """The class that `pymoo:NAME` names."""
    module = _module_of(name)
    try:
        return getattr(import_module(module), name.removeprefix("pymoo:"))
    except Exception as error:  # pymoo raises a bare Exception for a missing dependency
        raise InputError(f"{name} cannot be imported: {error}") from error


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
        return validate(_OPERATORS[key][0], f"{name} {key}", value).model_dump()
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


def _operator(key: str, reference: str) -> Any:
    module, name = reference.split(":")
    return getattr(import_module(f"pymoo.operators.{key}.{module}"), name)


class PymooOptimizer(Optimizer):
    """What the adapters for one and for several objectives share."""

    def __init__(self, name: str, parameters: Mapping[str, Any]) -> None:
        self.name, self.revision = name, pymoo.__version__
        self.algorithm_class = find_class(name)
        defaults = self.keywords()
        self.given = {}
        for key, value in plain(parameters).items():
            if key not in defaults:
                raise InputError(f"{name}: {unknown('parameter', key, defaults)}")
            self.given[key] = _checked(name, key, value, defaults[key])
        self.parameters = {k: v for k, v in plain(defaults).items() if is_json(v)} | self.given

    def keywords(self) -> dict[str, Any]:
        """The parameters that a user may give, with their defaults."""
        return keyword_defaults(self.algorithm_class)

    def build(self, **overrides: Any) -> Any:
        """A new instance that shares nothing with any other."""
        keywords = copy.deepcopy(self.given)
        if "sampling" in keywords:
            keywords["sampling"] = _operator("sampling", _SAMPLINGS[keywords["sampling"]])()
        for key in keywords.keys() & _OPERATORS:
            keywords[key] = _operator(key, _OPERATORS[key][1])(**keywords[key])
        try:
            return copy.deepcopy(self.algorithm_class(**keywords | overrides))
        except Exception as error:
            raise InputError(f"{self.name} refuses {self.given}: {error}") from error


@contextmanager
def seeded(seed: int) -> Iterator[int]:
    """Make all that pymoo draws follow from `seed`. Yields the seed for `Algorithm.setup`."""
    seed = small_seed(seed)
    default_rng, children = np.random.default_rng, np.random.SeedSequence(seed)

    def seeded_rng(seed: Any = None) -> np.random.Generator:
        return default_rng(children.spawn(1)[0] if seed is None else seed)

    np.random.default_rng = seeded_rng
    try:
        with seeded_globals(seed):
            yield seed
    finally:
        np.random.default_rng = default_rng
