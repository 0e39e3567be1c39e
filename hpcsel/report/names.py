"""Labels that fit a figure, and still tell its algorithms, models or problems apart."""

import re
from collections import defaultdict
from collections.abc import Iterable

from matplotlib import font_manager

LONGEST = 32  # characters


def shorten(text: str, length: int = LONGEST) -> str:
    """`text` on one line, with its middle cut out if it is too long for a label."""
    text = " ".join(text.split())
    half = max(1, (length - 1) // 2)
    return text if len(text) <= length else f"{text[:half]}…{text[-half:]}"


def natural_order(name: str) -> str:
    """A key that sorts f2 before f10."""
    return re.sub(r"(?<![.0-9])[0-9]+", lambda digits: digits[0].zfill(20), name)


def has_letters(font_file: str, text: str) -> bool:
    font = font_manager.get_font(font_file)
    return all(font.get_char_index(ord(letter)) for letter in set(text))


def short_names(names: Iterable[str], length: int = LONGEST) -> list[str]:
    """A long name loses the settings that all long ones of its kind share, and then its middle.

    If that makes two alike, or the font lacks a letter, all are numbered in alphabetical order.
    """
    names = list(names)
    words = [re.findall(r"[^\s,()]+", name) or [name] for name in names]
    kinds = defaultdict(list)
    for name, (kind, *settings) in zip(names, words, strict=True):
        if len(name) > length:
            kinds[kind].append(set(settings))
    labels = []
    for name, (kind, *settings) in zip(names, words, strict=True):
        if len(name) > length and len(kinds[kind]) > 1:
            shared = set.intersection(*kinds[kind])
            own = " ".join(word for word in settings if word not in shared)
            name = f"{shorten(kind, max(length // 3, length - len(own) - 1))} {own}"
        labels.append(shorten(name, length))
    is_legible = has_letters(font_manager.findfont(font_manager.FontProperties()), "".join(labels))
    if is_legible and len(set(labels)) == len(set(names)):
        return labels
    numbers = {name: number for number, name in enumerate(sorted(set(names)), start=1)}
    pairs = zip(names, labels, strict=True)
    return [f"{numbers[name]}: {shorten(label, length - 4)}" for name, label in pairs]
