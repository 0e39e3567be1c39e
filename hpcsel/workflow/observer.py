"""How the workflow tells its caller what is happening, knowing nothing of terminals."""

import logging


class Observer:
    """Logs to the logger `hpcsel`. The command line overrides all its methods."""

    def advance(self, activity: str, done: int, total: int, failed: int = 0) -> None:
        """Called many times a second while something long is under way."""

    def finish(self) -> None:
        """The activity is over."""

    def note(self, message: str) -> None:
        logging.getLogger("hpcsel").info(message)

    def announce(self, message: str) -> None:
        """A note that is shown even where logging is not set up."""
        logging.getLogger("hpcsel").warning(message)
