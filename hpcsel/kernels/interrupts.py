"""Ctrl-C inside a long kernel. Python runs its signal handlers only when something asks it to."""

from hpcsel.kernels.jit import helper

# A few milliseconds. Asking takes the interpreter's lock, for which a kernel may have to wait.
_OPERATIONS_APART = 2**22


def run_signal_handlers() -> None:
    """In a kernel, run the handlers of pending signals. An exception from one ends the kernel."""


@helper
def allow_interrupt(turn: int, cost: int) -> None:
    """Call this in each `turn` of a loop, where one turn takes about `cost` operations."""
    if (turn + 1) * cost // _OPERATIONS_APART != turn * cost // _OPERATIONS_APART:
        run_signal_handlers()
