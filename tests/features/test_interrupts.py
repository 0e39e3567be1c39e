"""Ctrl-C ends a long kernel, and does not wait for it to return."""

import _thread
import importlib
import operator
from functools import partial

import numpy as np
import pytest

from hpcsel.features.constrained.distances import block_mean_distances, nearest_distances
from hpcsel.features.constrained.landscape import constrained_features
from hpcsel.features.ela import ela
from hpcsel.indicators.dominance import dominance_ranks
from hpcsel.problems.cmop import cmop


def uniform(*shape):
    return np.random.default_rng(0).random(shape)


def group(name, n, dim, levels=10**9):
    return lambda: ela(uniform(n, dim), np.floor(levels * uniform(n + 1)[1:]), groups=name)


KERNELS = {
    "features.ela.design._accumulate": group("ela_meta", 9000, 8),
    "features.ela.meta.regress": group("ela_meta", 600, 16),
    "features.ela.distribution._add_gaussians": group("ela_distr", 10_000, 1),
    "features.ela.information._walk": group("ic", 2500, 10),
    "features.ela.level._cross_validate": group("ela_level", 4000, 50),
    "features.ela.level._deal": group("ela_level", 6000, 50),
    "features.ela.neighbours._scan": lambda: ela(
        uniform(3000, 10).repeat(2, 0), np.arange(6000), groups="nbc"
    ),
    "features.ela.pairs._fill_trial": group("disp", 5000, 70),
    "features.ela.pairs._scan": group("disp", 2500, 5),
    "features.ela.plateau._link": group("nbc", 3000, 10, levels=2),
    "features.constrained.distances._block_means": lambda: block_mean_distances(
        uniform(40, 82, 160)
    ),
    "features.constrained.distances._nearest": lambda: nearest_distances(*uniform(2, 5, 3000)),
    "features.constrained.walk._ranked_series": lambda: constrained_features(
        cmop("MW3", 2), samples_per_dim=20_000
    ),
    "indicators.dominance._rank": lambda: dominance_ranks(uniform(30_000, 2)),
}


@pytest.mark.slow
@pytest.mark.parametrize("kernel", KERNELS)
def test_a_pending_interrupt_ends_the_kernel(monkeypatch, kernel):
    path, _, name = kernel.rpartition(".")
    module, results = importlib.import_module(f"hpcsel.{path}"), []
    original = getattr(module, name)

    def interrupted(*arguments):
        if name == "regress" and len(arguments[0]) < 500:  # the smaller models come first
            return original(*arguments)
        call = partial(original.specialised(*arguments)[0], *arguments)
        # No Python code runs between the two calls, so only the kernel can notice the signal.
        results.extend(map(operator.call, [_thread.interrupt_main, call]))

    monkeypatch.setattr(module, name, interrupted)
    with pytest.raises(KeyboardInterrupt):
        KERNELS[kernel]()
    assert results == [None]  # the signal was sent, and the kernel gave no result
