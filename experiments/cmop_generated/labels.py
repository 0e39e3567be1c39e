"""How far the classes can be trusted: the fronts' accuracy, and the luck of the runs."""

import numpy as np

from experiments.cmop_generated.stored import Stored
from experiments.size import sized
from hpcsel.indicators.targets import performance_classes
from hpcsel.optimizers.multi.fronts import default_evaluations, estimate_front
from hpcsel.problems.cmop.generated import generated_cmop
from hpcsel.workflow.results.arrays import trace_at

_CHECKED_PAIRS, _MORE_EFFORT, _RESAMPLES = 20, 4, 3


def write(stored: Stored) -> None:
    selection = stored.selection
    names, marks = selection.column("problem").tolist(), selection.checkpoints
    traces = selection.runs({"trace": trace_at(marks)})[0]["trace"]
    volumes = selection.fronts("hypervolume")
    reference = np.broadcast_to(selection.fronts("paper_hypervolume")[:, None], traces.shape[:2])
    classes = performance_classes(traces, marks, reference)

    beaten = -traces[..., -1].min(axis=(1, 2)) - volumes > 1e-4
    print("a run beats the front by more than 1e-4 on:", *np.array(names)[beaten])

    rng, runs = np.random.default_rng(0), traces.shape[2]
    again = [
        performance_classes(traces[:, :, rng.integers(runs, size=runs)], marks, reference)
        for _ in range(_RESAMPLES)
    ]
    print("classes that change with resampled runs, by level:", (again != classes).mean((0, 1, 2)))

    errors, changed, pairs = [], 0, sized(_CHECKED_PAIRS, 1)
    for instance in range(5, 5 * pairs + 1, 5):  # every fifth generated problem is a pair
        problem = generated_cmop(instance, 2)
        row = names.index(problem.name)
        finer = estimate_front(problem, _MORE_EFFORT * sized(default_evaluations(problem), 4000))
        errors.append(abs(finer.hypervolume - volumes[row]))
        moved = np.full(traces.shape[1], finer.paper_hypervolume)
        changed += np.count_nonzero(performance_classes(traces[row], marks, moved) != classes[row])
    print(f"{_MORE_EFFORT} times the effort moves the pairs' hypervolumes by:", np.sort(errors))
    print(f"and changes {changed} of {classes[:pairs].size} classes")
