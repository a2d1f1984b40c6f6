"""Finds the absolute paths in a script, or in what one printed."""

import re

_ABSOLUTE_PATH = r"(?<![\w/.:$})])/[\w.+@/-]*[\w+]"
_MAX_PATHS = 200


def paths_in(text: str) -> list[str]:
    return list(dict.fromkeys(re.findall(_ABSOLUTE_PATH, text)))[:_MAX_PATHS]
