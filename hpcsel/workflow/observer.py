"""How the workflow tells its caller what is happening, knowing nothing of terminals."""

import logging


class Observer:
    """Is told what is happening during long work. This one writes to the logger `hpcsel`.

    To show progress in your own way, pass an instance of a subclass as `observer`.

    Example:
        >>> from hpcsel.workflow.observer import Observer
        >>> class Printer(Observer):
        ...     def note(self, message):
        ...         print(message)
        >>> _ = hpcsel.evaluate("store/mine.h5", models=["mean"], observer=Printer())
        training and evaluating
    """

    def advance(self, activity: str, done: int, total: int, failed: int = 0) -> None:
        """Called many times per second while something long is under way.

        Args:
            activity: what is being done.
            done: how many of its steps have ended.
            total: how many steps it has.
            failed: how many steps have failed.
        """

    def finish(self) -> None:
        """Called when the activity is over."""

    def note(self, message: str) -> None:
        """Called with news, which is logged at the level INFO.

        Args:
            message: one sentence.
        """
        logging.getLogger("hpcsel").info(message)

    def announce(self, message: str) -> None:
        """Called with news that is shown even where logging is not set up.

        Args:
            message: one sentence.
        """
        logging.getLogger("hpcsel").warning(message)
