"""Every check, found by importing the modules of nodecheck.checks."""

import importlib
import os
import re
from functools import cache

import nodecheck.checks
from nodecheck.engine.check import CHECKS, Check
from nodecheck.report import AREAS, area_of
from nodecheck.text import did_you_mean


@cache
def catalogue() -> dict[str, Check]:
    """By id, in the order of areas and then of declaration."""
    for name in sorted(os.listdir(nodecheck.checks.__path__[0])):
        if name.endswith(".py") and name[0].isalpha():
            importlib.import_module(f"nodecheck.checks.{name[:-3]}")
    return dict(sorted(CHECKS.items(), key=lambda item: AREAS.index(item[1].area)))


def declaration(check_id: str) -> Check:
    """The check with that id, or the family that it belongs to."""
    return catalogue().get(check_id) or catalogue()[f"{area_of(check_id)}.*"]


def known_selector(word: object) -> str:
    """`word` as an area or a check id. Raises ValueError, with the nearest one."""
    selector = str(word).strip().lower()
    in_family = f"{area_of(selector)}.*" in catalogue() and re.fullmatch(r"\w+\.[\w-]+", selector)
    if selector in AREAS or selector in catalogue() or in_family:
        return selector.removesuffix(".*")
    raise ValueError(f"no check or area {word!r}{did_you_mean(selector, [*AREAS, *catalogue()])}")
