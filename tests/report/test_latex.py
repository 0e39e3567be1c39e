import numpy as np
import pandas as pd

from hpcsel.report.latex import escape, latex_table


def test_text_is_no_command_option_or_ligature():
    assert escape(r"\input{a_b} 5% & $#") == r"\textbackslash{}input\{a\_b\} 5\% \& \$\#"
    assert escape("[1]*\n\n^^5c--") == r"{[}1{]}{*} \textasciicircum{}\textasciicircum{}5c-{}-"


def test_a_table_keeps_its_title_in_a_comment_and_marks_its_best():
    frame = pd.DataFrame({"a&b": ["x", "∞"], "n": [1200, 3]})
    lines = latex_table(frame, "one\ntwo", np.eye(2, dtype=bool)).splitlines()
    assert lines[0] == "% one two" and lines[2] == r"\begin{tabular}{lr}"
    assert lines[4] == r"a\&b & n \\"
    assert lines[6:8] == [r"\textbf{x} & 1,200 \\", r"$\infty$ & \textbf{3} \\"]
    assert r"\end{longtable}" in latex_table(pd.DataFrame({"n": range(96)}), "")
