"""What each key takes. A reader gives the clean value, or raises ValueError with the cause."""

import math
import re
from collections.abc import Callable
from typing import Any

from nodecheck.checks import checks_of, known_selector
from nodecheck.condor.job_classes import on_the_job
from nodecheck.model.kinds import JOB_KINDS
from nodecheck.model.report import area_of
from nodecheck.settings.amounts import seconds_in

Reader = Callable[[Any], Any]
_MAX_EXPRESSION = 1000


def text(value: Any) -> str:
    if not isinstance(value, str) or not value.strip() or not value.isprintable():
        raise ValueError(f"expected text in quotes, not {value!r}")
    return value.strip()


def path(value: Any) -> str:
    if not text(value).startswith("/"):
        raise ValueError(f"{value!r} is not an absolute path")
    if re.search(r"[,\s]/", value):
        raise ValueError(f'{value!r} looks like several paths; write ["/a", "/b"]')
    return text(value).rstrip("/") or "/"


def _textfile(value: Any) -> str:
    if not path(value).endswith(".prom"):
        raise ValueError("node_exporter reads only files whose names end in .prom")
    return path(value)


def _host(value: Any) -> str:
    if not re.fullmatch(r"[\w.:-]+", text(value), re.ASCII):
        raise ValueError(f"{value!r} is not one host name")
    return text(value).lower()


def boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, without quotes, not {value!r}")
    return value


def _number(value: Any) -> float:
    if type(value) not in (int, float) or not 0 <= value < math.inf:
        raise ValueError(f"expected a number of 0 or more, without quotes, not {value!r}")
    return value  # type: ignore[no-any-return]


def whole_number(value: Any) -> int:
    if _number(value) % 1:
        raise ValueError(f"expected a whole number, not {value!r}")
    return int(value)


def one_of(*choices: str) -> Reader:
    def read(value: Any) -> str:
        if (word := text(value).lower()) not in choices:
            raise ValueError(f"{value!r} is not one of {', '.join(choices)}")
        return word

    return read


def each(reader: Reader) -> Reader:
    """Reads a list; one value alone is a list of one."""
    return lambda value: tuple(map(reader, value if isinstance(value, list) else [value]))


TABLES: dict[str, dict[str, Reader]] = {
    "mounts": {"required": each(path)},
    "dns": {"peers": each(_host)},
    "gpu": {"expected": whole_number, "auto_offline": boolean},
    "canary": {"uncontained_scripts": boolean},
    "docker": {"test_image": boolean},
    "publish": {"node_is_healthy": boolean},
    "agent": {"advertise": boolean, "textfile": _textfile},
}


SELECTORS = each(known_selector)


def site_name(value: str) -> str:
    if not re.fullmatch(r"[a-z0-9_-]{1,64}", name := value.lower()) or name == "all":
        raise ValueError("a check's name is of up to 64 letters, digits, - and _, and is not all")
    return name


def class_name(name: str) -> str:
    if name in JOB_KINDS:
        raise ValueError("that kind of job is built in; choose another name")
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,31}", name):
        raise ValueError("a class's name is of up to 32 letters, digits, - and _")
    return name


def job_class(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"expected a ClassAd expression in quotes, not {value!r}")
    if len(value) > _MAX_EXPRESSION:
        raise ValueError(f"longer than the limit of {_MAX_EXPRESSION} characters")
    return text(on_the_job(value))


def _remedy(value: Any) -> tuple[str, ...]:
    lines = value.strip().splitlines() if isinstance(value, str) else []
    return tuple(text(line) for line in lines or [value] if line != "")


def _publish(value: Any) -> dict[str, str]:
    """Names alone are each their own source."""
    sources = value if isinstance(value, dict) else {name: name for name in each(text)(value)}
    for name in (name for name in sources if not re.fullmatch(r"(?a)\w{1,40}", name)):
        raise ValueError(f"{name!r} is not a name of up to 40 letters, digits and _")
    return {name: text(source).lower() for name, source in sources.items()}


def readers_for(check_id: str) -> dict[str, Reader]:
    """Of the keys in a [checks."area.name"] table."""
    readers = {"severity": one_of("fail", "warn"), "blocks": each(lambda kind: text(kind).lower())}
    if area_of(check_id) == "site":
        return {**readers, "timeout": seconds_in, "remedy": _remedy, "publish": _publish}
    for key, default in checks_of(area_of(check_id))[check_id].thresholds.items():
        readers[key] = each(whole_number) if isinstance(default, tuple) else _number
    return readers
