"""The parameters and the start of L-SHADE (Tanabe and Fukunaga) and of jSO (Brest et al.)."""

import math
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from hpcsel.core.types import Ints, Seeds
from hpcsel.kernels.simd import LANES, aligned_zeros, padded
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.parameters import MAX_POPULATION, Count, Probability, RestartParameters
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.loops import LoopSearches
from hpcsel.optimizers.single.shade import generation
from hpcsel.optimizers.single.shade.generation import ShadeState

Size = Annotated[Count, Field(ge=4)]
ArchiveRate = Annotated[float, Field(ge=0, le=10)]


class LSHADEParameters(RestartParameters):
    pop_size: Size | None = None  # at the start; by default it grows with the dimension
    min_pop_size: Size = 4  # at the end of the budget
    memory_size: Count = 6
    archive_rate: ArchiveRate = 2.6  # replaced parents that are kept, per member
    p: Probability = 0.11  # the best share of the population, towards which trials are pulled

    @model_validator(mode="after")
    def _shrinks(self) -> Self:
        if self.pop_size and self.pop_size < self.min_pop_size:
            raise ValueError(f"pop_size must be at least min_pop_size, {self.min_pop_size:,}")
        return self

    def usual_size(self, dim: int) -> int:
        return 18 * dim

    def first_size(self, dim: int) -> int:
        return self.pop_size or max(min(self.usual_size(dim), MAX_POPULATION), self.min_pop_size)


class JSOParameters(LSHADEParameters):
    memory_size: Annotated[Count, Field(ge=2)] = 5  # the last cell never changes
    archive_rate: ArchiveRate = 1.0
    p: Probability = 0.25  # falls to half of this

    def usual_size(self, dim: int) -> int:
        return max(round(25 * math.sqrt(dim) * math.log(dim)), 12)


class LSHADE(LoopSearches):
    model, is_jso = LSHADEParameters, False
    numbers_at_once = 2**16

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        return math.ceil(parameters.first_size(dim) * (1 + parameters.archive_rate)) * padded(dim)

    def __init__(self, problem: Any, seeds: Seeds, left: Ints, parameters: Any) -> None:
        super().__init__(problem, seeds, left, parameters)
        runs, size = self.runs, parameters.first_size(self.dim)
        self.make_room(size + LANES)  # since points are moved in whole vectors
        width, archive = padded(size), round(parameters.archive_rate * size)
        self.evolution = ShadeState(
            points=aligned_zeros(runs, size + archive, padded(self.dim)),
            members=np.zeros((runs, width), dtype=np.int64),
            fitness=np.zeros((runs, width)),
            tried=np.zeros((runs, 2, width)),
            memory=np.zeros((runs, 3, parameters.memory_size)),
            counts=np.zeros((runs, generation.COUNTS), dtype=np.int64),
            left=left,
            whole=np.zeros((4, width), dtype=np.int64),
            real=np.zeros(width),
            first_size=size,
            last_size=parameters.min_pop_size,
            archive_rate=parameters.archive_rate,
            best_share=parameters.p,
            is_jso=self.is_jso,
        )
        self.step = bound(generation.step, self.requests, self.evolution)
        later = np.arange(1), self.box, 0
        self._begin = bound(generation.begin, self.requests, self.evolution, then=later)

    def start(self, runs: Ints, restarts: Ints, start: Start) -> None:
        """The first population has `x`, points within `step` of it, and the best known points."""
        evolution, size = self.evolution, self.evolution.first_size
        known, values = start.best_known(size - 1)
        new = size - len(known)
        self._begin(runs, start.region(self.dim), new)
        if len(known):
            evolution.points[runs, new:size, : self.dim] = known
            evolution.fitness[runs, new:size] = values
        if start.x is not None:
            self.requests.points[runs, 0] = start.x


class JSO(LSHADE):
    model, is_jso = JSOParameters, True
