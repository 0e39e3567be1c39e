"""A table of the page as LaTeX, in which every cell is plain text."""

import re
from numbers import Integral

import numpy as np
import pandas as pd

_ESCAPES = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    | {sign: "{" + sign + "}" for sign in "[]*"}  # they would be read as options of \\
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        "\N{INFINITY}": r"$\infty$",
        "\N{GREEK SMALL LETTER ALPHA}": r"$\alpha$",
    }
)
_MOST_ROWS = 45  # on one page
_WIDEST = 90  # characters in a line of upright headings


def escape(text: str) -> str:
    """On one line, and with no command or ligature."""
    words = re.sub(r"[\s\x00-\x1f\x7f]+", " ", text).strip()
    return re.sub(r"([-'])(?=\1)", r"\1{}", words.translate(_ESCAPES))


def latex_table(frame: pd.DataFrame, title: str, bold: np.ndarray | None = None) -> str:
    """A `tabular`, or a `longtable` if it would not fit a page. `bold` marks cells."""
    kind = "tabular" if len(frame) <= _MOST_ROWS else "longtable"
    packages = ["booktabs", *["longtable"] * (kind == "longtable")]
    headings = [escape(str(column)) for column in frame.columns]
    if sum(len(str(column)) + 2 for column in frame.columns) > _WIDEST and len(headings) > 7:
        headings[1:] = [rf"\rotatebox{{90}}{{{heading}}}" for heading in headings[1:]]
        packages.append("graphicx")
    cells = [
        [f"{cell:,}" if isinstance(cell, Integral) else escape(str(cell)) for cell in row]
        for row in frame.itertuples(index=False, name=None)
    ]
    for row, column in () if bold is None else np.argwhere(bold):
        cells[row][column] = rf"\textbf{{{cells[row][column]}}}"
    lines = [
        f"% {escape(title)}",
        rf"% It needs \usepackage{{{','.join(packages)}}}",
        rf"\begin{{{kind}}}{{l{'r' * (len(headings) - 1)}}}",
        r"\toprule",
        " & ".join(headings) + r" \\",
        r"\midrule" + r"\endhead" * (kind == "longtable"),
        *(" & ".join(row) + r" \\" for row in cells),
        r"\bottomrule",
        rf"\end{{{kind}}}",
    ]
    return "\n".join(lines) + "\n"
