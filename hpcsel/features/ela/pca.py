"""pca: how many principal components explain the sample (Kerschke and Trautmann, 2019)."""

import numpy as np

from hpcsel.core.types import Floats
from hpcsel.features.ela.design import gram_matrix, one_blas_thread
from hpcsel.features.ela.sample import CONSTANT_Y, ElaSample, Value
from hpcsel.kernels.simd import aligned_zeros, padded

NAMES = tuple(
    f"{measure}.{matrix}"
    for measure in ("expl_var", "expl_var_PC1")
    for matrix in ("cov_x", "cor_x", "cov_init", "cor_init")
)
_EXPLAINED = 0.9


def _explain(lower_triangle: Floats) -> tuple[Value, Value]:
    """The share of the components that explains 90 %, and what the first explains."""
    explained = np.linalg.eigvalsh(lower_triangle)[::-1].cumsum()
    explained /= explained[-1]
    return (int(np.argmax(explained >= _EXPLAINED)) + 1) / explained.size, explained[0]


def compute(sample: ElaSample) -> list[Value] | str:
    scores, _, deviations = sample.standardized
    base = aligned_zeros(sample.dim + 2, padded(sample.n))
    base[0], base[1:, : sample.n] = 1.0, scores
    gram = gram_matrix(base, np.array([(0, row + 1) for row in range(sample.dim + 1)]))
    results: list[tuple[Value, Value]] = []
    with one_blas_thread():
        for size in (sample.dim, sample.dim + 1):
            products, spreads = gram[:size, :size], deviations[:size]
            if spreads.any():
                weights = np.fmin(spreads / spreads.max(), 1.0)  # 1 for one that overflowed
                results.append(_explain(products * weights * weights[:, None]))
            else:
                results.append(("no column varies", "no column varies"))
            reason = CONSTANT_Y if deviations[:-1].all() else "a variable is constant"
            results.append(_explain(products) if spreads.all() else (reason, reason))
    return [value for values in zip(*results, strict=True) for value in values]
