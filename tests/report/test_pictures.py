"""The PDFs are drawn with small copies of the fonts, which must not show."""

import io
import re
import zlib
from collections import defaultdict

from fontTools.ttLib import TTFont
from matplotlib.text import Text

from hpcsel.report.pictures import save_pdfs
from hpcsel.report.style import new_figure


def embedded_letters(pdf):
    """By the name of each embedded font."""
    streams = re.findall(rb"/Length1 .*?stream\n(.*?)\nendstream", pdf.read_bytes(), re.DOTALL)
    fonts = [TTFont(io.BytesIO(zlib.decompress(stream))) for stream in streams]
    letters = defaultdict(set)
    for font in fonts:
        letters[font["name"].getDebugName(6)].update(map(chr, font.getBestCmap()))
    return letters


def test_each_pdf_embeds_its_letters_and_the_figures_keep_their_fonts(tmp_path):
    figures = {}
    for name, word in ("a", "Größe$x$"), ("b", "Жук⁻²"):
        figures[tmp_path / f"{name}.pdf"], (ax,) = new_figure()
        ax.set(xlim=(-7, 7), xlabel=word)
        ax.text(0, 0, "Best", weight="bold")
    save_pdfs(figures)
    first, second = map(embedded_letters, figures)
    assert first["DejaVuSans"] >= {*"Größe$x\N{MINUS SIGN}6"} and "Ж" not in first["DejaVuSans"]
    assert second["DejaVuSans"] >= {*"Жук⁻²"} and second["DejaVuSans-Bold"] == {*"Best"}
    texts = [text for figure in figures.values() for text in figure.findobj(Text)]
    assert not any(text.get_fontproperties().get_file() for text in texts)
