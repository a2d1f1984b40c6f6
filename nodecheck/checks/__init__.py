"""Facts in, findings out. The check `area.name` is in area/name.py; helpers start with `_`.

An area's `ORDER` lists the checks that a report shows first. The others follow by name.
"""

import importlib
import os
import re
import sys
from functools import cache
from types import ModuleType

from nodecheck.model.check import CHECKS, Check
from nodecheck.model.report import AREAS, area_of
from nodecheck.model.text import did_you_mean


@cache
def catalogue() -> dict[str, Check]:
    """Every check by id, in the order of a report."""
    _import_all(sys.modules[__name__])
    return {check.id: check for check in sorted(CHECKS.values(), key=_place)}


def _import_all(package: ModuleType) -> None:
    for entry in os.listdir(package.__path__[0]):
        name = entry.removesuffix(".py")
        if name.isidentifier() and not name.startswith("_"):
            module = importlib.import_module(f"{package.__name__}.{name}")
            if hasattr(module, "__path__"):
                _import_all(module)


def _place(check: Check) -> tuple[int, int, str]:
    name = check.id.partition(".")[2]
    order = getattr(sys.modules[f"{__name__}.{check.area}"], "ORDER", "").split()
    return AREAS.index(check.area), [*order, name].index(name), name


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
