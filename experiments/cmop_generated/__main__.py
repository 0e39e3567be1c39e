"""python -m experiments.cmop_generated STUDY STORE [PART ...], after `hpcsel run STUDY`."""

import argparse
from pathlib import Path

from experiments.cmop_generated import contrasts, coverage, curves, images, labels
from experiments.cmop_generated.stored import Stored

PARTS = {
    "coverage": coverage.write,
    "contrasts": contrasts.write,
    "labels": labels.write,
    "curves": curves.write,
    "images": images.write,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", type=Path)
    parser.add_argument("store", type=Path)
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(PARTS)}; by default all")
    parser.add_argument("--out", type=Path, default=Path("docs/results"))
    arguments = parser.parse_args()
    stored = Stored(arguments.study, arguments.store, arguments.out)
    for write in [PARTS[part] for part in arguments.parts or PARTS]:
        write(stored)
