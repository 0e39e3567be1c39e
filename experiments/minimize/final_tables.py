"""Score the runs of `final_runs`: python -m experiments.minimize.final_tables NIST_STRD OUT

Prints the tables of docs/results/minimize.md, and draws its figure. Intervals are 95 % ones from
resampling the problems.
"""

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np

from experiments.minimize.final_runs import OPTIMIZERS, PLANNERS, file_of
from experiments.minimize.final_suites import BUDGETS_PER_DIM, Case, cases
from experiments.pages import page_file, print_table
from experiments.size import parse_arguments, runs_folder
from hpcsel.core.types import Floats

GRID = np.unique(np.r_[np.geomspace(2, 1000, 120), BUDGETS_PER_DIM])  # evaluations per variable
MARKS = np.searchsorted(GRID, BUDGETS_PER_DIM)


def _runs(out: Path, name: str, case: Case, budget_per_dim: int) -> list[Floats]:
    files = [file_of(out, name, case, budget_per_dim, seed) for seed in range(20)]
    texts = [file.read_text("utf-8") for file in files if file.exists()]
    return [np.array([[0, np.inf], *json.loads(text)]) for text in texts]


def _shares(out: Path, case: Case) -> dict[str, Floats]:
    """Each optimiser's share of the targets at each of GRID, or NaN where it has no run."""
    runs = {(n, b): _runs(out, n, case, b) for n in OPTIMIZERS for b in BUDGETS_PER_DIM}
    least = min(run[-1, 1] for own in runs.values() for run in own)
    targets = case.targets(least if case.f_opt is None else case.f_opt)
    shares = {name: np.full(len(GRID), np.nan) for name in OPTIMIZERS}
    for (name, budget), own in runs.items():
        where = budget == GRID if name in PLANNERS else GRID > 0
        bests = [run[run[:, 0].searchsorted(GRID * case.dim, "right") - 1, 1] for run in own]
        if own:
            shares[name][where] = (np.array(bests)[..., None] <= targets).mean(axis=(0, 2))[where]
    return shares


def _saving(ours: Floats, theirs: Floats, mark: int) -> float:
    """How many times fewer evaluations we need for the share that they have at a budget."""
    reached = ours.mean(axis=0) >= theirs[:, mark].mean()
    return GRID[mark] / GRID[reached.argmax()] if reached.any() else 0.0


def _best_peer(shares: dict[str, Floats], problems: Any, mark: int) -> tuple[float, str]:
    """Its share and its name. A peer that lacks one of the runs counts as reaching nothing."""
    peers = [name for name in shares if name != "minimize"]
    return max((np.nan_to_num(shares[name][problems, mark].mean()), name) for name in peers)


def _leads(shares: dict[str, Floats]) -> Iterator[list[str]]:
    ours = shares["minimize"]
    draws = np.random.default_rng(0).integers(len(ours), size=(2000, len(ours)))
    for mark in MARKS:
        _, peer = _best_peer(shares, slice(None), mark)
        leads, theirs = ours[:, mark] - shares[peer][:, mark], shares[peer]
        low, high = np.percentile(leads[draws].mean(axis=1), [2.5, 97.5])
        least, most = np.percentile([_saving(ours[d], theirs[d], mark) for d in draws], [2.5, 97.5])
        yield [
            f"{GRID[mark]:.0f}·D",
            peer,
            f"{leads.mean():+.3f} ({low:+.3f} to {high:+.3f})",
            f"{_saving(ours, theirs, mark):.1f} ({least:.1f} to {most:.1f})",
        ]


def _by_suite(suites: list[Case], shares: dict[str, Floats]) -> Iterator[list[str]]:
    for suite in dict.fromkeys(case.suite for case in suites):
        own, cells = np.array([case.suite == suite for case in suites]), []
        for mark in MARKS:
            share, peer = _best_peer(shares, own, mark)
            cells.append(f"{shares['minimize'][own, mark].mean():.2f}, {peer} {share:.2f}")
        yield [suite, *cells]


def _print_tables(suites: list[Case], shares: dict[str, Floats]) -> None:
    ours, budgets = shares["minimize"], [f"{budget}·D" for budget in BUDGETS_PER_DIM]
    print_table(
        "The share of the targets",
        ["Optimiser", *budgets],
        ([name, *map("{:.3f}".format, own[:, MARKS].mean(axis=0))] for name, own in shares.items()),
    )
    head = ["Budget", "Best peer", "Lead of `minimize`", "Times fewer evaluations"]
    print_table("The lead", head, _leads(shares))
    print_table("By suite", ["Suite", *budgets], _by_suite(suites, shares))
    print()
    for name, own in shares.items():
        if not (done := np.isfinite(own[:, -1])).all():
            both = f"{own[done, -1].mean():.3f}, and minimize {ours[done, -1].mean():.3f}"
            print(f"{name} has the last budget for {done.sum()} problems only: {both}")
    for index, case in enumerate(suites):
        share, peer = _best_peer(shares, index, -1)
        if share > ours[index, -1] + 0.1:
            print(f"loses on {case.suite} {case.name}: {ours[index, -1]:.2f}, {peer} {share:.2f}")


def _draw(suites: list[Case], shares: dict[str, Floats]) -> None:
    groups = {"all": [True] * len(suites)}
    groups |= {case.suite: [other.suite == case.suite for other in suites] for case in suites}
    figure, panels = plt.subplots(2, 3, figsize=(11, 6.5), layout="constrained")
    for panel, (title, own) in zip(panels.flat, groups.items(), strict=False):
        for name, share in shares.items():
            style = {"color": "black", "linewidth": 2.5} if name == "minimize" else {}
            panel.semilogx(GRID, share[own].mean(0), "o" * (name in PLANNERS), label=name, **style)
        panel.set(title=f"{title}: {sum(own)} problems", ylim=(0, 1.02), xlim=(2, 1200))
        panel.set(xlabel="evaluations per variable", ylabel="share of the targets")
        panel.grid(alpha=0.3)
    panels[1, 2].legend(*panels[0, 0].get_legend_handles_labels(), loc="center", frameon=False)
    panels[1, 2].axis("off")
    figure.savefig(page_file("minimize.png"), dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("nist", type=Path)
    parser.add_argument("out", type=Path)
    given = parse_arguments(parser)
    out = runs_folder(given.out)
    names = [name for name in OPTIMIZERS if (out / name).is_dir()]
    if "minimize" not in names or len(names) < 2:
        parser.error(f"{out} needs runs of minimize and of a peer, which final_runs makes")
    with np.errstate(all="ignore"):
        suites = cases(given.nist)
        per_case = [_shares(out, case) for case in suites]
    shares = {name: np.array([own[name] for own in per_case]) for name in names}
    _print_tables(suites, shares)
    _draw(suites, shares)


if __name__ == "__main__":
    main()
