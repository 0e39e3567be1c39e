"""Points that ignore all values: uniform ones, or a Sobol' sequence."""

from typing import Any, Literal

import numpy as np

from hpcsel.core.errors import InputError
from hpcsel.core.types import Floats, Ints, Seeds
from hpcsel.kernels.jit import kernel
from hpcsel.kernels.random import STEP, fill_uniform, scramble
from hpcsel.optimizers.binding import bound
from hpcsel.optimizers.operators.lanes import upto
from hpcsel.optimizers.parameters import RestartParameters
from hpcsel.optimizers.searches import Start
from hpcsel.optimizers.single.loops import LoopSearches

_ROWS = 64  # per round; a power of two keeps Sobol' points balanced
_BITS = 53


class RandomSearchParameters(RestartParameters):
    sampling: Literal["random", "sobol"] = "random"


class RandomSearch(LoopSearches):
    """It never ends by itself. A start with a `step` confines it to that region."""

    model = RandomSearchParameters

    @classmethod
    def numbers_per_run(cls, parameters: Any, dim: int) -> int:
        return _ROWS * dim

    def start(self, runs: Ints, restarts: Ints, start: Start) -> None:
        self.make_room(_ROWS)
        points, _, asked, streams = self.requests
        self._region = start.region(self.dim)
        if self.parameters.sampling == "sobol":
            self._prepare_sobol()
        else:
            corner, far = np.tile(self._region, _ROWS)
            flat = points.reshape(self.runs, -1)
            self.step = bound(_draw, flat, asked, streams, corner, far - corner)
        if start.x is None:
            self.step()
        else:
            points[:, 0], asked[:] = start.x, 1

    def _prepare_sobol(self) -> None:
        from scipy.stats.qmc import Sobol  # slow to import

        if self.dim > Sobol.MAXDIM:
            raise InputError(f"Sobol' points have at most {Sobol.MAXDIM:,} variables")
        self._sequence = Sobol(self.dim, scramble=False, bits=_BITS)
        # Flipping the same digits of all points keeps their evenness, and makes each uniform.
        states = self.requests.streams[:, None] + STEP * np.arange(1, self.dim + 1, dtype=np.uint64)
        self._flips = (scramble(states) >> np.uint64(64 - _BITS))[:, None]
        self.step = self._next_sobol

    def _next_sobol(self) -> None:
        digits = (self._sequence.random(_ROWS) * 2.0**_BITS).astype(np.uint64)
        corner, far = self._region
        self.requests.points[:] = corner + (digits ^ self._flips) * ((far - corner) * 2.0**-_BITS)
        self.requests.asked[:] = _ROWS


@kernel(allocates=False)
def _draw(points: Floats, asked: Ints, streams: Seeds, corner: Floats, sides: Floats) -> None:
    for run in range(len(asked)):
        fill_uniform(streams, run, points[run])
        for i in upto(len(corner)):
            points[run, i] = corner[i] + points[run, i] * sides[i]
        asked[run] = _ROWS
