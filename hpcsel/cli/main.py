"""The `hpcsel` command. A command imports what it needs when called, so that help is quick."""

import gc
import signal
import sys
import warnings
from typing import Annotated

import typer

import hpcsel
from hpcsel.cli import analysis, minimize, recommending, slurm, store, studies
from hpcsel.cli.output import say
from hpcsel.cluster import lifeline
from hpcsel.cluster.signals import STOP_SIGNALS, Interrupted
from hpcsel.core.errors import HpcselError, InputError, StoppedError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for _command in (
    studies.init,
    studies.run,
    studies.status,
    analysis.evaluate,
    analysis.export,
    analysis.features,
    minimize.minimize,
    recommending.recommend,
    slurm.submit,
    slurm.cancel,
    slurm.doctor,
    store.merge,
    store.verify,
    store.prune,
):
    # Left to itself, the list of commands cuts each summary short.
    app.command(short_help=(_command.__doc__ or "").partition("\n")[0])(_command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hpcsel {hpcsel.__version__}")
        raise typer.Exit


@app.callback()
def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Landscape-aware algorithm selection, from a laptop to a cluster.

    A study runs optimisers on many problems, and learns which one to choose. To try one, use
    `hpcsel init quickstart` and then `hpcsel run quickstart.toml`. To solve one function of your
    own, use `hpcsel minimize`. `hpcsel COMMAND --help` describes a command.

    The exit status is 0 when all is done, 1 if some work failed, 2 for bad input, and 75 if the
    work stopped early. After 75, the same command resumes.
    """


def _stop(number: int, _: object) -> None:
    for each in STOP_SIGNALS:
        signal.signal(each, signal.SIG_IGN)
    raise Interrupted(signal.Signals(number).name)


def main() -> None:
    try:
        _run_command()
    except SystemExit as ending:
        lifeline.report_end(int(ending.code or 0))
        raise
    finally:
        lifeline.report_end(None)


def _run_command() -> None:
    gc.set_threshold(200_000)  # collecting during the big imports costs a third of their time
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    warnings.showwarning = lambda message, *_, **__: say(f"warning: {message}")
    for number in STOP_SIGNALS:
        signal.signal(number, _stop)
    arguments, sys.argv[1:] = sys.argv[1:], []  # a user's module may parse them as it is imported
    try:
        app(arguments, prog_name="hpcsel")
    except Interrupted as reason:
        say(f"stopped by {reason}; the same command resumes")
        sys.exit(StoppedError.exit_status)
    except HpcselError as error:
        say(str(error) if isinstance(error, StoppedError) else f"error: {error}")
        sys.exit(error.exit_status)
    except OSError as error:
        say(f"error: {error.filename}: {error.strerror}" if error.filename else f"error: {error}")
        bad_path = FileNotFoundError, FileExistsError, IsADirectoryError, NotADirectoryError
        sys.exit(InputError.exit_status if isinstance(error, bad_path) else 1)
    finally:
        gc.freeze()  # nor need the exit walk through them
        for number in STOP_SIGNALS:  # a late signal must not change the exit status
            signal.signal(number, signal.SIG_IGN)
