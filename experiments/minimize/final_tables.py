"""Score the runs of `final_runs`: python -m experiments.minimize.final_tables NIST_STRD OUT

Prints the tables of docs/results/minimize.md, and draws its figure. Intervals are 95 % ones from
resampling the problems.
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from experiments.minimize.final_runs import OPTIMIZERS, PLANNERS, file_of
from experiments.minimize.final_suites import BUDGETS_PER_DIM, Case, cases
from hpcsel.core.types import Floats

FIGURE = Path(__file__).parents[2] / "docs/results/minimize.png"
GRID = np.unique(np.r_[np.geomspace(2, 1000, 120), BUDGETS_PER_DIM])  # evaluations per variable
MARKS = np.searchsorted(GRID, BUDGETS_PER_DIM)
PEERS = [name for name in OPTIMIZERS if name != "minimize"]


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


def _print_tables(suites: list[Case], shares: dict[str, Floats]) -> None:
    ours = shares["minimize"]
    draws = np.random.default_rng(0).integers(len(ours), size=(2000, len(ours)))
    for name, own in shares.items():
        print(f"| {name} |", *(f"{share:.3f} |" for share in own[:, MARKS].mean(axis=0)))
    for mark in MARKS:
        peer = max(PEERS, key=lambda name: np.nan_to_num(shares[name][:, mark].mean()))
        leads, theirs = ours[:, mark] - shares[peer][:, mark], shares[peer]
        low, high = np.percentile(leads[draws].mean(axis=1), [2.5, 97.5])
        least, most = np.percentile([_saving(ours[d], theirs[d], mark) for d in draws], [2.5, 97.5])
        print(
            f"| {GRID[mark]:.0f}·D | {peer} | {leads.mean():+.3f} ({low:+.3f} to {high:+.3f}) "
            f"| {_saving(ours, theirs, mark):.1f} ({least:.1f} to {most:.1f}) |"
        )
    for name in PEERS:
        if not (done := np.isfinite(shares[name][:, -1])).all():
            both = f"{shares[name][done, -1].mean():.3f}, and minimize {ours[done, -1].mean():.3f}"
            print(f"{name} has the last budget for {done.sum()} problems only: {both}")
    for suite in dict.fromkeys(case.suite for case in suites):
        own = np.array([case.suite == suite for case in suites])
        cells = []
        for mark in MARKS:
            share, peer = max((np.nan_to_num(shares[n][own, mark].mean()), n) for n in PEERS)
            cells.append(f"{ours[own, mark].mean():.2f}, {peer} {share:.2f} |")
        print(f"| {suite} |", *cells)
    for index, case in enumerate(suites):
        share, peer = max((np.nan_to_num(shares[n][index, -1]), n) for n in PEERS)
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
    figure.savefig(FIGURE, dpi=100)


def main(nist: Path, out: Path) -> None:
    with np.errstate(all="ignore"):
        suites = cases(nist)
        per_case = [_shares(out, case) for case in suites]
    shares = {name: np.array([own[name] for own in per_case]) for name in OPTIMIZERS}
    _print_tables(suites, shares)
    _draw(suites, shares)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
