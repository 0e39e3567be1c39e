"""Compare `minimize` with pycma and nevergrad on integer variables and on noise, at 1000 D.

    python -m experiments.variables OUT minimize pycma "pycma resampling" NgIohTuned

Each run is one line of a file in OUT, so the same command resumes. It ends with the table.
The problems were fixed beforehand, and `minimize` was developed on instances from 11 on.
"""

import argparse
import contextlib
import functools
import json
import math
import tempfile
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import cocoex
import numpy as np

from experiments.pages import print_table
from experiments.peers import Finished, run_nevergrad
from experiments.size import parse_arguments, runs_folder, sized
from hpcsel.problems.bbob.noisy import MODELS, disturbed

BUDGET_PER_DIM, TARGETS = 1000, np.logspace(2, -8, 51)
_ADDITIVE = 0.1  # the standard deviation of the plain Gaussian noise, which COCO lacks


class Case(NamedTuple):
    function: int
    noise: str = ""  # none for bbob-mixint
    strength: str = ""

    @property
    def group(self) -> str:
        return {"": "bbob-mixint", "additive": "additive noise"}.get(self.noise, "COCO's noise")


CASES = [
    *map(Case, range(1, 25)),
    # The functions that COCO's own noisy suite is built from.
    *(Case(f, model, "moderate") for f in (1, 8) for model in MODELS),
    *(Case(f, model, "severe") for f in (1, 7, 8, 10, 14, 17, 19, 21) for model in MODELS),
    *(Case(f, "additive") for f in (1, 8, 10, 14, 17, 21)),
]


# One of each group, and between them each model of noise.
TINY_CASES = [Case(1), *(Case(1, model, "moderate") for model in MODELS), Case(1, "additive")]


class Run:
    """Without noise its best value counts, and with noise the true value of its answer."""

    def __init__(self, case: Case, instance: int, dim: int) -> None:
        self.case, self.dim, self.seed = case, dim, 100 * instance + case.function
        self.budget, self.used, self.precision = sized(BUDGET_PER_DIM, 60) * dim, 0, math.inf
        self._rng = np.random.default_rng([self.seed, 1])
        if case.noise:
            self._f = cocoex.BareProblem("bbob", case.function, dim, instance)
            self.lower, self.upper, self.integers = np.full(dim, -5.0), np.full(dim, 5.0), 0
            self._optimum = self._f.best_value()
            return
        options = f"function_indices: {case.function} dimensions: {dim}"
        self._suite = cocoex.Suite("bbob-mixint", f"instances: {instance}", options)
        self._f = f = self._suite[0]
        self.lower, self.upper = f.lower_bounds, f.upper_bounds
        self.integers = f.number_of_integer_variables  # they come first
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            f._best_parameter("print")
            self._optimum = f(np.loadtxt("._bbob_problem_best_parameter.txt"))

    @property
    def is_finished(self) -> bool:
        return self.used == self.budget or (not self.case.noise and self.precision <= TARGETS[-1])

    def __call__(self, x: Any) -> float:
        if self.is_finished:
            raise Finished
        self.used += 1
        precision = self._f(np.asarray(x, float)) - self._optimum
        if self.case.noise == "additive":
            precision += _ADDITIVE * self._rng.standard_normal()
        elif self.case.noise:
            precision = disturbed(np.array(precision), *self.case[1:], self.dim, self._rng)
        else:
            self.precision = min(self.precision, precision)
        return float(precision + self._optimum)

    def answer(self, x: Any) -> None:
        if self.case.noise:
            self.precision = min(self.precision, self._f(np.asarray(x, float)) - self._optimum)


def _minimize(run: Run) -> None:
    import hpcsel

    kinds = {"integer": np.arange(run.dim) < run.integers, "noisy": bool(run.case.noise)}
    bounds = np.column_stack([run.lower, run.upper])
    run.answer(hpcsel.minimize(run, bounds, run.budget, seed=run.seed, **kinds).x)


def _pycma(run: Run, most_samples: int) -> None:
    """IPOP. With noise, each search's last mean is an answer, and the truly best one counts."""
    import cma

    rng, means = np.random.default_rng(run.seed), {}
    options = {"bounds": [run.lower, run.upper], "verbose": -9, "seed": run.seed}
    options |= {"CMA_stds": run.upper - run.lower + (np.arange(run.dim) < run.integers)}
    options |= {"integer_variables": list(range(run.integers))}
    handler = cma.NoiseHandler(run.dim, [1, 1, most_samples]) if run.case.noise else None
    try:
        cma.fmin2(
            run,
            lambda: run.lower + rng.uniform(0.1, 0.9, run.dim) * (run.upper - run.lower),
            0.2,
            options,
            restarts=20,
            noise_handler=handler,
            callback=lambda search: means.update({search.popsize: search}),
        )
    finally:
        for search in means.values():
            run.answer(search.result.xfavorite)


def _nevergrad(run: Run) -> None:
    import nevergrad as ng

    if k := run.integers:
        whole = ng.p.Array(shape=(k,), lower=run.lower[:k], upper=run.upper[:k])
        real = ng.p.Array(shape=(run.dim - k,), lower=-5, upper=5)
        box = ng.p.Tuple(whole.set_integer_casting(), real)
    else:
        box = ng.p.Array(shape=(run.dim,), lower=-5, upper=5)
        box.function.deterministic = False
    run.answer(run_nevergrad(run, box, run.seed))


OPTIMIZERS: dict[str, Callable[[Run], None]] = {
    "minimize": _minimize,
    "pycma": functools.partial(_pycma, most_samples=1),
    "pycma resampling": functools.partial(_pycma, most_samples=30),
    "NgIohTuned": _nevergrad,
}


def precision_of(name: str, case: Case, instance: int, dim: int) -> float:
    run = Run(case, instance, dim)
    with contextlib.suppress(Finished):
        OPTIMIZERS[name](run)
    return run.precision


def _stored(out: Path, name: str) -> dict[tuple[Case, int, int], float]:
    """The share of targets of each case, instance and dimension."""
    file = out / f"{name}.jsonl"
    rows = map(json.loads, file.read_text("utf-8").splitlines() if file.exists() else [])
    return {(Case(*case), i, dim): np.mean(found <= TARGETS) for case, i, dim, found in rows}


def comparison(out: Path) -> Iterator[list[object]]:
    """The table's rows. The interval is a bootstrap over the cases, each with all its instances."""
    ours, rng = _stored(out, "minimize"), np.random.default_rng(0)
    for group, dim in sorted({(case.group, dim) for case, _, dim in ours}):
        for name in list(OPTIMIZERS)[1:]:
            theirs = _stored(out, name)
            keys = [k for k in ours if k in theirs and (k[0].group, k[2]) == (group, dim)]
            if not keys:
                continue
            cases = dict.fromkeys(key[0] for key in keys)
            pairs = [[(ours[k], theirs[k]) for k in keys if k[0] == case] for case in cases]
            shares = 100 * np.array([np.mean(pair, axis=0) for pair in pairs])
            gains = shares[:, 0] - shares[:, 1]
            low, high = np.quantile(rng.choice(gains, (9999, len(gains))).mean(1), [0.025, 0.975])
            difference = f"{gains.mean():+.1f} ({low:+.1f} to {high:+.1f})"
            means = (f"{share:.1f}" for share in shares.mean(axis=0))
            yield [group, dim, name, len(keys), *means, difference]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("names", nargs="*", help=", ".join(OPTIMIZERS))
    parser.add_argument("--instances", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--dim", type=int, default=5)
    parser.add_argument("--no-noise", action="store_true")
    given = parse_arguments(parser)
    out = runs_folder(given.out)
    warnings.simplefilter("ignore")
    out.mkdir(parents=True, exist_ok=True)
    for name in given.names:
        done = _stored(out, name)
        for instance in given.instances:
            for case in sized(CASES, TINY_CASES):
                is_wanted = not given.no_noise if case.noise else name != "pycma resampling"
                if is_wanted and (key := (case, instance, given.dim)) not in done:
                    row = json.dumps([*key, precision_of(name, *key)])
                    with (out / f"{name}.jsonl").open("a", encoding="utf-8") as file:
                        file.write(row + "\n")
    head = ["Problems", "D", "Other", "Runs", "`minimize`", "Other's", "Difference (95 %)"]
    print_table("The share of the targets, in per cent", head, comparison(out))


if __name__ == "__main__":
    main()
