"""BBOB, and the suites that mix its functions."""

import itertools
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from hpcsel.core.errors import unknown
from hpcsel.problems import bbob
from hpcsel.problems.base import BoxProblem
from hpcsel.problems.bbob import affine, many_affine, noisy
from hpcsel.study.fields import Number, OneOrMany, ranges, whole
from hpcsel.study.suites.base import Member, Suite

_FUNCTIONS = list(range(1, 25))
Dims = Annotated[list[int], ranges(2, bbob.MAX_DIM)]
Instances = Annotated[list[int], ranges(1, bbob.MAX_INSTANCE)]
_Function = Annotated[int, whole(1, 24)]


class BbobSuite(Suite):
    dim: Dims
    functions: Annotated[list[int], ranges(1, 24, named_all=True)] = _FUNCTIONS
    instances: Instances = Field(default=[1])

    def axes(self) -> Sequence[Sequence[Any]]:
        return self.dim, self.functions, self.instances

    def member(self, base: Path, /, *choice: Any) -> Member:
        dim, function, instance = choice
        name = f"f{function}_i{instance}_d{dim}"
        identity = {"bbob": name, "revision": bbob.REVISION}
        return Member(name, identity, self.suite, dim, f"f{function}", instance=instance)

    def build(self, base: Path, /, *choice: Any) -> BoxProblem:
        dim, function, instance = choice
        return bbob.bbob(function, instance, dim)


class NoisyBbobSuite(BbobSuite):
    compiled: ClassVar[bool] = False  # its noise is drawn in Python, for one run at a time

    noise: Annotated[
        list[Literal["gaussian", "uniform", "cauchy"]], Field(min_length=1), OneOrMany
    ] = Field(default=["gaussian", "uniform", "cauchy"])
    strength: Annotated[list[Literal["moderate", "severe"]], Field(min_length=1), OneOrMany] = (
        Field(default=["moderate"])
    )

    def axes(self) -> Sequence[Sequence[Any]]:
        return *super().axes(), self.noise, self.strength

    def member(self, base: Path, /, *choice: Any) -> Member:
        plain = super().member(base, *choice[:3])
        name = noisy.noisy_name(plain.name, *choice[3:])
        identity = {"bbob-noisy": name, "revision": [noisy.REVISION, bbob.REVISION]}
        # A suite per kind of noise, so that pooling a function's instances keeps the kinds apart.
        suite = "-".join([self.suite, *choice[3:]])
        return plain._replace(name=name, identity=identity, suite=suite)

    def build(self, base: Path, /, *choice: Any) -> BoxProblem:
        dim, function, instance, model, strength = choice
        return noisy.NoisyBbob(bbob.bbob(function, instance, dim), model, strength)


def _pairs(given: Any) -> Any:
    named = {
        "all": list(itertools.product(_FUNCTIONS, repeat=2)),
        "distinct": list(itertools.permutations(_FUNCTIONS, 2)),
    }
    if isinstance(given, str):
        if given not in named:
            raise ValueError(unknown("set of pairs", given, named))
        return named[given]
    if not isinstance(given, list) or not all(isinstance(p, list) and len(p) == 2 for p in given):
        raise ValueError('it must be "all", "distinct" or a list of pairs such as [[22, 1]]')
    return given


class AffineSuite(Suite):
    dim: Dims
    pairs: Annotated[
        list[tuple[_Function, _Function]], Field(min_length=1), BeforeValidator(_pairs)
    ]
    instances: Instances = Field(default=[1])
    alphas: Annotated[
        list[Annotated[Number, Field(ge=0, le=1), AfterValidator(abs)]],
        Field(min_length=1),
        OneOrMany,
    ]
    clip: Annotated[tuple[Number, Number], AfterValidator(affine.checked_clip)] = (
        affine.DEFAULT_CLIP
    )

    def axes(self) -> Sequence[Sequence[Any]]:
        return self.dim, self.pairs, self.instances, self.alphas

    def member(self, base: Path, /, *choice: Any) -> Member:
        dim, (first, second), instance, alpha = choice
        name = affine.mixture_name(f"f{first}_f{second}_i{instance}_d{dim}", alpha, self.clip)
        identity = {"affine": name, "revision": [affine.REVISION, bbob.REVISION]}
        return Member(name, identity, self.suite, dim, f"f{first}", f"f{second}", instance, alpha)

    def build(self, base: Path, /, *choice: Any) -> BoxProblem:
        dim, pair, instance, alpha = choice
        first, second = (bbob.bbob(function, instance, dim) for function in pair)
        return affine.affine(first, second, alpha, self.clip)


class ManyAffineSuite(Suite):
    dim: Dims
    instances: Instances

    def axes(self) -> Sequence[Sequence[Any]]:
        return self.dim, self.instances

    def member(self, base: Path, /, *choice: Any) -> Member:
        dim, instance = choice
        name = f"ma_i{instance}_d{dim}"
        identity = {"many-affine": name, "revision": [many_affine.REVISION, bbob.REVISION]}
        # Each instance is another mixture, so it is a family of its own.
        return Member(name, identity, self.suite, dim, f"ma{instance}", instance=instance)

    def build(self, base: Path, /, *choice: Any) -> BoxProblem:
        dim, instance = choice
        return many_affine.many_affine(instance, dim)
