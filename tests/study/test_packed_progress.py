"""From every evaluation, through the recorder and the store's bytes, to the measures."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import hpcsel
from hpcsel.learning.progress import Progress, aocc, hitting_times
from hpcsel.optimizers.improvements import LEVELS, level_of
from hpcsel.optimizers.recorder import Recorder
from hpcsel.optimizers.searches import Batch
from hpcsel.study.packed_progress import pack, unpack
from tests.learning.brute_force import COCO_TARGETS, area, first_hits

BUDGET = 20_000


def curves():
    """Precisions at every evaluation: smooth, in steps, on the targets, to 0 and below, or none."""
    rng, time = np.random.default_rng(0), np.linspace(0, 1, BUDGET)
    late = np.where(time < 0.97, 1e3, 10 ** (3 - 400 * (time - 0.97).clip(0)))
    noisy = 10 ** (4 - 14 * time + rng.normal(size=BUDGET))
    noisy[:5] = noisy[100::7] = np.nan
    on_targets = np.repeat(COCO_TARGETS, 400)[:BUDGET]
    steps = np.floor(105 * (1 - time) ** 3) - (time > 0.99)
    flat = [np.full(BUDGET, value) for value in (0.0101, 1e305, np.nan)]
    return np.array([10 ** (9 - 29 * time), late, noisy, on_targets, steps, *flat])


def recorded(values, f_opt, maximize):
    problem = hpcsel.Problem(abs, 0, 1, dim=1, f_opt=f_opt, maximize=maximize)
    recorder = Recorder(problem, np.arange(len(values)), np.array([BUDGET]))
    batch = Batch(problem, values.size)
    batch.values[: values.size] = values.T.ravel()
    batch.owners[: values.size] = np.arange(values.size) % len(values)
    recorder.add(batch)
    return recorder.result()


def restored(result, maximize, levels_from, optimum):
    records, sizes = pack(result.improvements, maximize, levels_from)
    bests, optima = -result.best if maximize else result.best, np.full(len(sizes), optimum)
    counts, times, values = unpack(records, sizes.cumsum() - sizes, sizes, bests, optima, BUDGET)
    return Progress.from_log([[counts]], times, values, [[result.evaluations]], optima=optimum)


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("by_levels", [False, True])
@pytest.mark.parametrize("optimum", [0.0, -976.31, 3e7])
def test_targets_are_exact_and_areas_close(optimum, by_levels, maximize):
    values, f_opt = curves() + optimum, -optimum if maximize else optimum
    result = recorded(values, f_opt, maximize)
    progress = restored(result, maximize, f_opt if by_levels else math.nan, optimum)
    targets = [1e6, *COCO_TARGETS, 1e-10, 0]
    expected = first_hits(values - optimum, targets)
    assert_array_equal(hitting_times(progress, [targets])[0, 0], expected)
    for budget in (300, 5000, BUDGET):
        for bounds in (1e-8, 1e2), (1e-8, 1e8):
            expected = area(values[:, :budget] - optimum, bounds)
            assert_allclose(aocc(progress.until(budget), bounds)[0, 0], expected, atol=0.003)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-30, 0), (1e3, -1e9), (1, -0.5)])
def test_without_an_optimum_every_target_is_timed_in_any_units(scale, offset):
    values = curves()[:6] * scale + offset
    result = recorded(values, None, False)
    progress = restored(result, False, math.nan, 0.0)
    for run, own in enumerate(values):
        lines = progress.starts[0, 0, run] + np.arange(progress.counts[0, 0, run])
        assert_array_equal((progress.times[lines], progress.values[lines]), result.progress(run))
        targets = own[np.isfinite(own)][::37]
        ratios = hitting_times(progress, [targets])[0, 0, run] / first_hits(own[None], targets)
        assert ratios.min() >= 1 and ratios.max() <= 1.0025


def test_a_run_that_always_improves_has_a_short_log():
    evaluations, values = recorded(curves()[:1], None, False).progress(0)
    assert len(values) < 2000 and (evaluations[0], evaluations[-1]) == (1, BUDGET)


def test_a_level_is_the_least_that_a_precision_reaches():
    near = np.concatenate([LEVELS[1:], *(np.nextafter(LEVELS[1:-1], to) for to in (-1, np.inf))])
    assert [level_of(precision) for precision in near] == np.searchsorted(LEVELS, near).tolist()
