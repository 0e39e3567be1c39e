"""The kinds of value in a study file."""

import re
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from hpcsel.core.checks import whole_number

MAX_PROBLEMS = 2_000_000


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class _MaybeThousands(float):
    """Written like 10.000, which is ten thousand to many people."""


def parse_float(text: str) -> float:
    return _MaybeThousands(text) if re.fullmatch(r"[1-9]\d{0,2}\.000", text) else float(text)


def _whole(minimum: int, maximum: int) -> Callable[[Any], int]:
    def check(value: Any) -> int:
        if isinstance(value, _MaybeThousands):
            raise ValueError(f"{value:.3f} is ambiguous; write {value:.0f} or {value * 1000:.0f}")
        if isinstance(value, str) and value.strip().isdecimal():
            value = int(value)
        return whole_number("it", value, minimum, maximum)

    return check


def whole(minimum: int, maximum: int) -> Any:
    return BeforeValidator(_whole(minimum, maximum))


def ranges(minimum: int, maximum: int, *, named_all: bool = False) -> Any:
    """Distinct whole numbers, written as 3, "1-24", "1-5, 8" or a list of those.

    If `named_all`, "all" stands for every one from `minimum` to `maximum`.
    """
    check = _whole(minimum, maximum)

    def expand(given: Any) -> list[int]:
        if named_all and given == "all":
            return list(range(minimum, maximum + 1))
        numbers: list[int] = []
        for item in listed(given):
            if not isinstance(item, str):
                numbers.append(check(item))
                continue
            for part in item.split(","):
                match = re.fullmatch(r"\s*(\d+)\s*(?:[-\u2013]\s*(\d+)\s*)?", part)
                if not match or int(match[1]) > int(match[2] or match[1]):
                    raise ValueError(f'{item!r} is not a rising range such as "1-24" or "1-5, 8"')
                first, last = check(int(match[1])), check(int(match[2] or match[1]))
                if len(numbers) + last - first >= MAX_PROBLEMS:
                    raise ValueError(f"it passes the limit of {MAX_PROBLEMS:,} problems per study")
                numbers += range(first, last + 1)
        if not numbers:
            raise ValueError("it is empty")
        return list(dict.fromkeys(numbers))

    return BeforeValidator(expand)


def listed(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


OneOrMany = BeforeValidator(listed)
Number = Annotated[float, Field(strict=True)]
Switch = Annotated[bool, Field(strict=True)]
Text = Annotated[str, Field(min_length=1, pattern=r"^[^\x00-\x1f]*$")]
