"""What `doctor` runs on the ranks."""

from hpcsel.cluster import lifeline
from hpcsel.cluster.world import World
from hpcsel.core.errors import InputError

if __name__ == "__main__":
    try:
        World().finalize()
    except InputError as error:
        raise SystemExit(str(error)) from None
    lifeline.report_end(0)
