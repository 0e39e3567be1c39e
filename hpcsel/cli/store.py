"""The commands that look after a store."""

from pathlib import Path
from typing import Annotated

import typer

import hpcsel
from hpcsel.cli import options
from hpcsel.cli.output import Terminal
from hpcsel.core.wording import counted


def merge(
    study: options.Study,
    store: options.StoreFolder = options.DEFAULT_STORE,
    sources: Annotated[
        list[Path] | None,
        typer.Option(
            "--from", metavar="DIR", help="Also take in this store or archive; may be repeated."
        ),
    ] = None,
) -> None:
    """Gather a study's files of new results into one archive, store/NAME.h5.

    `run` does this by itself. Use it after `run --shard`, or to take in results from elsewhere.
    """
    merged = hpcsel.merge(study, store, sources=sources or (), observer=Terminal())
    segments = counted(merged.segments, "segment")
    done = f"Took in {', '.join(map(str, sources))}" if sources else f"Merged {segments}"
    print(f"{done}; the archive holds {merged.rows:,} results")


def verify(study: options.Study, store: options.StoreFolder = options.DEFAULT_STORE) -> None:
    """Check a study's stored results for damage.

    Nothing is changed. The exit status is 1 if anything is damaged.
    """
    verified = hpcsel.verify(study, store)
    for path, findings in verified.damage.items():
        more = f"; and {len(findings) - 5:,} more" if len(findings) > 5 else ""
        print(f"Damaged: {path}: {'; '.join(findings[:5])}{more}")
    advice = "; `hpcsel run` computes what is lost" if verified.damage else ", and no damage"
    print(f"{verified.rows:,} intact results{advice}")
    raise typer.Exit(1 if verified.damage else 0)


def prune(
    study: options.Study,
    store: options.StoreFolder = options.DEFAULT_STORE,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only count what would be removed.")
    ] = False,
    partial: Annotated[
        bool, typer.Option("--partial", help="Prune although some results are missing.")
    ] = False,
    everything: Annotated[
        bool,
        typer.Option("--all", help="Also remove the results of other study files with this name."),
    ] = False,
) -> None:
    """Remove the results that edits of the study file have outdated."""
    removed = hpcsel.prune(
        study, store, dry_run=dry_run, partial=partial, everything=everything, observer=Terminal()
    )
    print(f"{'Would remove' if dry_run else 'Removed'} {removed:,} results of other settings")
