"""Facts in, findings out. The check `area.name` is in area/name.py; helpers start with `_`.

An area's `ORDER` lists the checks that a report shows first. The others follow by name.
"""

import importlib
import os
import re
from functools import cache

from nodecheck.model.check import CHECKS, Check
from nodecheck.model.report import AREAS, area_of
from nodecheck.model.text import did_you_mean


@cache
def catalogue() -> dict[str, Check]:
    """Every check by id, in the order of a report."""
    for name in filter(_is_public, os.listdir(__path__[0])):
        if name not in AREAS:
            raise ValueError(f"checks/{name} is not one of the areas {', '.join(AREAS)}")
    return {id_: check for area in AREAS for id_, check in checks_of(area).items()}


@cache
def checks_of(area: str) -> dict[str, Check]:
    """The same for one area, which alone is loaded; none for what is no area."""
    if area not in AREAS:
        return {}
    package = importlib.import_module(f"{__name__}.{area}")
    stems = (file.removesuffix(".py") for file in os.listdir(package.__path__[0]))
    for name in filter(_is_public, stems):
        importlib.import_module(f"{package.__name__}.{name}")
    first = [f"{area}.{name}" for name in getattr(package, "ORDER", "").split()]
    declared = sorted(id_ for id_ in CHECKS if area_of(id_) == area)
    return {id_: CHECKS[id_] for id_ in (*first, *declared)}


def _is_public(name: str) -> bool:
    return name.isidentifier() and not name.startswith("_")


def declaration(check_id: str) -> Check:
    """The check with that id, or the family that it belongs to."""
    return catalogue().get(check_id) or catalogue()[f"{area_of(check_id)}.*"]


def known_selector(word: object) -> str:
    """`word` as an area or a check id. Raises ValueError, with the nearest one."""
    selector = str(word).strip().lower()
    checks = checks_of(area := area_of(selector))
    in_family = f"{area}.*" in checks and re.fullmatch(r"\w+\.[\w-]+", selector)
    if selector in AREAS or selector in checks or in_family:
        return selector.removesuffix(".*")
    raise ValueError(f"no check or area {word!r}{did_you_mean(selector, [*AREAS, *catalogue()])}")
