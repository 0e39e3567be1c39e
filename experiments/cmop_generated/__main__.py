"""Write the figures and tables of docs/results/cmop-generated.md, after `hpcsel run STUDY`.

python -m experiments.cmop_generated STUDY STORE [PART ...]
"""

import argparse
from pathlib import Path

from experiments.cmop_generated import contrasts, coverage, curves, images, labels
from experiments.cmop_generated.stored import Stored
from experiments.size import TINY_STORE, parse_arguments, run_tiny

PARTS = {
    "metrics": Stored.copy_metrics,
    "coverage": coverage.write,
    "contrasts": contrasts.write,
    "labels": labels.write,
    "curves": curves.write,
    "images": images.write,
}
TINY = {
    "runs": 2,
    "budget": 2400,
    "front_evaluations": 4000,
    "features": {"samples_per_dim": 50, "repeats": 2, "probes_per_dim": 60},
    "problems": [
        {"suite": "cmop", "names": ["BNH", "MW3"]},
        {"suite": "cmop-generated", "dim": 2, "instances": "1-6"},
    ],
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path, nargs="?", default="cmop-generated.toml")
    parser.add_argument("store", type=Path, nargs="?", default="store")
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    given = parse_arguments(parser)
    if unknown := set(given.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}; the parts are {', '.join(PARTS)}")
    if given.tiny:
        given.study, given.store = run_tiny("cmop-generated", TINY), TINY_STORE
    stored = Stored(given.study, given.store)
    for part in given.parts or PARTS:
        PARTS[part](stored)
