"""Signals reach a kernel that is still running."""

import signal
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hpcsel.kernels.interrupts import allow_interrupt
from hpcsel.kernels.jit import kernel


@kernel(allocates=False)
def count_up(reached, turns):
    for turn in range(turns):
        allow_interrupt(turn, 1000)
        reached[0] = turn


def test_a_handler_runs_inside_a_kernel_and_its_exception_ends_it():
    reached, seen, turns = np.zeros(1, np.int64), [], 10**11

    def handler(*_):
        seen.append(reached[0])
        if len(seen) == 3:
            raise KeyboardInterrupt

    count_up(reached, 1)
    before = signal.signal(signal.SIGVTALRM, handler)
    try:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0.02, 0.02)
        with pytest.raises(KeyboardInterrupt):
            count_up(reached, turns)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
    assert seen[0] < seen[1] < seen[2] == reached[0] < turns - 1


def test_another_thread_runs_to_the_end():
    reached = np.zeros(1, np.int64)
    with ThreadPoolExecutor() as pool:
        pool.submit(count_up, reached, 10**5).result()
    assert reached[0] == 10**5 - 1
