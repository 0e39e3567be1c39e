"""Reading what a script printed and wrote."""

import re

import pandas as pd
from matplotlib.image import imread

from experiments.pages import RESULTS
from experiments.size import TINY_STORE


def tables(printed):
    """Its tables by their titles, with the cells as text and the first column as the index."""
    found = {}
    for title, text in re.findall(r"(?m)^(.+)\n\n((?:\|.*\n)+)", printed):
        head, _, *rows = ([c.strip() for c in row.split("|")[1:-1]] for row in text.splitlines())
        found[title] = pd.DataFrame(rows, columns=head).set_index(head[0])
    return found


def numbers(cells, place=0):
    """One number of each cell. In "0.63 (0.48 to 0.85)", place 1 has 0.48."""
    return cells.map(
        lambda cell: float(re.findall(r"[-+]?\d[\d,]*\.?\d*|nan", cell)[place].replace(",", ""))
    )


def assert_files_rebuilt(page):
    """Each of the page's figures was drawn, and each of its CSV files has the same columns."""
    files = [file for file in RESULTS.glob(f"{page}*") if file.suffix != ".md"]
    assert files
    for file in files:
        if file.suffix == ".png":
            assert imread(TINY_STORE / file.name).std() > 0.05, f"{file.name} is blank"
        else:
            written = pd.read_csv(TINY_STORE / file.name)
            assert len(written) and list(written) == list(pd.read_csv(file, nrows=0)), file.name
