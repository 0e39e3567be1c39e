"""Feature groups that the installed pflacco computes, as `pflacco:NAME`."""

import importlib
import importlib.metadata
import inspect
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcsel.core.errors import InputError, require_extra, unknown
from hpcsel.core.keys import key_of
from hpcsel.core.types import Floats
from hpcsel.kernels.global_generators import seeded_globals

PREFIX = "pflacco:"
_REVISION = 1  # of how it is called
_CLASSICAL = {
    "cm_angle": "cm_angle",
    "cm_conv": "cm_conv",
    "cm_grad": "cm_grad",
    "disp": "dispersion",
    "ela_conv": "ela_conv",
    "ela_curvate": "ela_curvate",
    "ela_distr": "ela_distribution",
    "ela_level": "ela_level",
    "ela_local": "ela_local",
    "ela_meta": "ela_meta",
    "ic": "information_content",
    "limo": "limo",
    "nbc": "nbc",
    "pca": "pca",
}
# Not length_scales, which reads uninitialised memory and so cannot be repeated.
_MISCELLANEOUS = {
    "fitness_distance": "fitness_distance_correlation",
    "gradient": "gradient_features",
    "hill_climbing": "hill_climbing_features",
    "sobol_indices": "sobol_indices_features",
}
NAMES = (*_CLASSICAL, *_MISCELLANEOUS)
_ON_CELLS = ("cm_angle", "cm_conv", "cm_grad", "limo")
_MAX_CELLS = 100_000
_MAX_DISP_ROWS = 20_000  # its distance matrices take 10 GB there


class _ObjectiveFailed(BaseException):
    """Carries an error of the objective through pflacco, apart from pflacco's own."""


@dataclass(frozen=True)
class PflaccoGroup:
    name: str

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise InputError(unknown("pflacco group", self.name, NAMES))
        require_extra("pflacco", "pflacco", f"the feature group {PREFIX}{self.name}")

    @property
    def revision(self) -> str:
        return f"{importlib.metadata.version('pflacco')}+{_REVISION}"

    def check(self, dim: int, n: int) -> None:
        """Refuse a size at which the group would fail on every sample."""
        if self.name in _ON_CELLS:
            self._check_cells(dim, n)
        if self.name == "ela_local":
            self._require_points(50 * dim, dim, n)
        if self.name == "disp" and n > _MAX_DISP_ROWS:
            raise InputError(
                f"{PREFIX}disp takes at most {_MAX_DISP_ROWS:,} points, not {n:,}; use disp"
            )

    def _check_cells(self, dim: int, n: int) -> None:
        """pflacco cuts each variable into the most blocks with 3 dim^blocks < n, at least 2."""
        if dim == 1:
            raise InputError(f"{PREFIX}{self.name} needs at least 2 dimensions")
        blocks = 2
        while 3 * dim ** (blocks + 1) < n:
            blocks += 1
        if blocks**dim > _MAX_CELLS:
            raise InputError(
                f"{PREFIX}{self.name} takes at most {_MAX_CELLS:,} cells, but {n:,} points in "
                f"{dim} dimensions give {blocks}^{dim}; leave the group out"
            )
        if self.name == "cm_conv":  # it needs three blocks
            self._require_points(3 * dim**3 + 1, dim, n)

    def _require_points(self, fewest: int, dim: int, n: int) -> None:
        if n < fewest:
            raise InputError(
                f"{PREFIX}{self.name} needs at least {fewest:,} points in {dim} dimensions, "
                f"not {n:,}; raise samples_per_dim, or leave the group out"
            )

    def compute(
        self,
        X: Floats,
        y: Floats,
        function: Callable[[Floats], Floats],
        bounds: tuple[Floats, Floats],
        seed: int,
    ) -> dict[str, Any]:
        """Without timings, and empty if pflacco cannot handle the sample."""
        module = "classical_ela_features" if self.name in _CLASSICAL else "misc_features"
        calculate = getattr(
            importlib.import_module(f"pflacco.{module}"),
            f"calculate_{(_CLASSICAL | _MISCELLANEOUS)[self.name]}",
        )

        def at_one_point(x: Any) -> float:
            try:
                return float(function(np.array(x, dtype=np.float64).reshape(1, -1))[0])
            except Exception as error:
                raise _ObjectiveFailed(error) from None

        offered = {
            "X": X.copy(),
            "y": y.copy(),
            "f": at_one_point,
            "dim": X.shape[1],
            "lower_bound": np.asarray(bounds[0]).tolist(),
            "upper_bound": np.asarray(bounds[1]).tolist(),
            "ic_nn_start": 0,
            "dist_tie_breaker": "first",
        }
        wanted = inspect.signature(calculate).parameters
        with (
            seeded_globals(key_of([int(seed), self.name]) >> 32),
            warnings.catch_warnings(),
        ):
            warnings.simplefilter("ignore")
            try:
                values = calculate(**{key: offered[key] for key in wanted if key in offered})
            except _ObjectiveFailed as failure:
                raise failure.args[0] from None
            except MemoryError:  # no property of the sample, so not to be stored as missing values
                raise
            except Exception:  # it refuses awkward samples with errors of any class
                return {}
        return {name: value for name, value in values.items() if "costs_runtime" not in name}
