"""What `doctor` runs on the ranks. They meet, and if given a folder, try a store in it."""

import sys
import time
from pathlib import Path

from hpcsel.cluster import lifeline
from hpcsel.cluster.world import POLL_SECONDS, World
from hpcsel.core.errors import HpcselError, InputError


def _try_store(world: World, folder: Path) -> tuple[bool, str] | None:
    """On rank 0 and the first rank of another node: whether the store works, and what was found."""
    other = next(rank for rank, host in enumerate(world.hosts) if host != world.hosts[0])
    if world.rank not in (0, other):
        return None
    from hpcsel.archive.trial import try_from_two_nodes

    partner, partner_left = other - world.rank, False

    def hear() -> None:
        nonlocal partner_left
        while not (message := next(world.receive(), None)):
            time.sleep(POLL_SECONDS)
        _, (partner_left,) = message

    def meet() -> None:
        if not partner_left:
            world.send(partner, False)
            hear()

    try:
        return True, try_from_two_nodes(folder, int(world.rank > 0), meet)
    except (HpcselError, OSError) as error:
        return False, f"on {world.hosts[world.rank]}: {error}"
    finally:
        world.send(partner, True)
        while not partner_left:
            hear()


def main() -> None:
    try:
        world = World()
    except InputError as error:
        raise SystemExit(str(error)) from None
    own = _try_store(world, Path(sys.argv[1])) if sys.argv[1:] else (True, "")
    world.barrier()
    passed, finding = min(filter(None, world.gather(own)))  # a fault, if there is one
    world.finalize()
    if world.rank == 0 and finding:
        print(finding)
    lifeline.report_end(0 if passed else 1)


if __name__ == "__main__":
    main()
