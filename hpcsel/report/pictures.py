"""Writing figures as PNG and PDF files. No text in them is read as mathtext or TeX.

So a logarithmic axis needs a plain formatter.
"""

import string
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from fontTools import subset
from matplotlib import font_manager, rc_context
from matplotlib.figure import Figure
from matplotlib.text import Text

from hpcsel.report.names import has_letters
from hpcsel.report.style import DPI

# Publishers reject the default, Type 3. Matplotlib takes these only as settings, not as arguments.
_TRUE_TYPE: dict[Any, Any] = {"pdf.fonttype": 42, "pdf.use14corefonts": False}
_TICK_LETTERS = string.digits + ".e+\N{MINUS SIGN}"  # ticks get their text only as they are drawn


def save_png(figure: Figure, path: Path) -> None:
    _save(figure, path, format="png", pil_kwargs={"compress_level": 3})


def save_pdfs(figures: Mapping[Path, Figure]) -> None:
    texts = [text for figure in figures.values() for text in figure.findobj(Text)]
    with rc_context(_TRUE_TYPE), _in_small_fonts(texts):
        for path, figure in figures.items():
            _save(figure, path, format="pdf", metadata={"CreationDate": None})


def _save(figure: Figure, path: Path, **options: Any) -> None:
    for text in figure.findobj(Text):
        text.set_parse_math(False)
        text.set_usetex(False)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the page has the names in full
        figure.savefig(path, dpi=DPI, **options)


@contextmanager
def _in_small_fonts(texts: Iterable[Text]) -> Iterator[None]:
    """Within it, the texts use copies of their fonts that have only the letters that they need.

    Matplotlib reads the whole font again for every PDF, which takes longer than the drawing.
    """
    by_font = defaultdict(list)
    for text in texts:
        font = font_manager.findfont(text.get_fontproperties())
        if font.endswith(".ttf") and has_letters(font, text.get_text().replace("\n", "")):
            by_font[font].append(text)
    with tempfile.TemporaryDirectory() as folder, ExitStack() as undo:
        for number, (font, users) in enumerate(by_font.items()):
            small = Path(folder, f"{number}.ttf")
            _cut_font(font, _TICK_LETTERS + "".join(text.get_text() for text in users), small)
            for text in users:
                undo.callback(text.set_fontproperties, text.get_fontproperties().copy())
                text.get_fontproperties().set_file(small)
        yield


def _cut_font(font: str, letters: str, path: Path) -> None:
    options = subset.Options(glyph_names=True, legacy_kern=True, notdef_outline=True)
    options.drop_tables += ["FFTM"]  # fontTools cannot cut it, and would say so
    with subset.load_font(font, options) as whole:
        cutter = subset.Subsetter(options)
        cutter.populate(text=letters)
        cutter.subset(whole)
        whole.save(path)
