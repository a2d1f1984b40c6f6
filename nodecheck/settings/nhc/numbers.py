"""Numbers, as NHC reads them."""

import re

from nodecheck.settings.nhc.words import Untranslatable

_PREFIXES = "kmgtp"


def integer_in(word: str) -> int:
    """As in bash, a leading 0 makes it octal."""
    if not re.fullmatch("0[0-7]{0,17}|[1-9][0-9]{0,17}|0x[0-9a-f]{1,15}", word.lower()):
        raise Untranslatable(f"expected a whole number, not {word!r}")
    return int(word, 8) if re.fullmatch("0[0-7]+", word) else int(word, 0)


def kib_in(word: str) -> int:
    """A number with no prefix is of KiB, even with a B after it."""
    number, power = _with_prefix(re.sub("[bB]$", "", word))
    return number << 10 * max(0, power - 1)


def count_in(word: str) -> int:
    number, power = _with_prefix(word)
    return number * int(1000**power)


def as_size(kib: int) -> str:
    unit, *larger = "KiB", "MiB", "GiB", "TiB"
    while kib and kib % 1024 == 0 and larger:
        kib, unit = kib // 1024, larger.pop(0)
    return f"{kib} {unit}"


def _with_prefix(word: str) -> tuple[int, int]:
    if not (found := re.fullmatch(f"([0-9]+)([{_PREFIXES}]?)", word.lower())):
        raise Untranslatable(f"expected an amount that NHC reads, such as 512M, not {word!r}")
    return integer_in(found[1]), _PREFIXES.index(found[2]) + 1 if found[2] else 0
