"""Print the shares of targets that algorithms and their references reach."""

import argparse
import itertools
import sys
import tomllib

from threadpoolctl import threadpool_limits

from benchmarks.portfolio.shares import MARGIN, NAMES, Case, compare, run_reference, stored


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.portfolio", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", default=NAMES, help=f"any of: {', '.join(NAMES)}")
    add("--suites", nargs="+", default=["bbob", "other"], choices=["bbob", "other"])
    add("--dims", nargs="+", type=int, default=[2, 5, 10, 20])
    add("--budgets", nargs="+", type=int, default=[100, 1000], help="evaluations per variable")
    add("--reference", type=int, metavar="N", help="only run the reference, up to N instances")
    add("--instances", type=int, help="compare on no more than these")
    add("--runs", type=int, default=8, help="of ours, per instance")
    add("--set", nargs="+", default=[], metavar="KEY=VALUE", help="our parameters, in TOML")
    add("--each", action="store_true", help="also print the lead on each problem")
    given = parser.parse_args()
    parameters, all_met = tomllib.loads("\n".join(given.set)), True
    cases = [Case(*case) for case in itertools.product(given.suites, given.dims, given.budgets)]
    for name, case in itertools.product(given.names, cases):
        if given.reference:
            run_reference(name, case, given.reference)
        elif str(case) in stored(name):
            found = compare(name, case, given.runs, given.instances, **parameters)
            all_met &= found.lead >= -MARGIN
            print(
                f"{name:13} {case!s:22} ours {found.ours.mean():.3f}, reference "
                f"{found.reference.mean():.3f}, lead {found.lead:+.3f} ± {found.error:.3f} "
                f"on {len(found.reference)} instances{' MISSED' * (found.lead < -MARGIN)}",
                flush=True,
            )
            if given.each:
                leads = (found.ours.mean(axis=2) - found.reference).mean(axis=0)
                print(*(f"{number}:{lead:+.2f}" for number, lead in enumerate(leads, 1)))
    return 0 if all_met else 1


with threadpool_limits(1):
    sys.exit(main())
