"""How a kind of declared check is written: one function, which says what it sees."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Optional, Union

from nodecheck.model.declared import Declared, Form, Measure
from nodecheck.model.record import Record
from nodecheck.probes.site.scripts import SiteResult


class Figure(Record, tag=True):
    """The check holds it against the bounds of its key, if the site gave any."""

    key: str
    what: str  # to go before "is"
    value: float
    scales: Mapping[str, float] = {}  # what 1 comes to, in each
    subject: str = ""
    slack: float = 0


class Sight(Record, tag=True):
    words: str
    differs: str = ""  # a code, if it is not as the site declared
    subject: str = ""
    look: tuple[str, ...] = ()  # a command that shows more
    ran: Optional[SiteResult] = None


Sights = Iterator[Union[Figure, Sight]]
Keys = Mapping[str, Union[Form, Measure, tuple[str, ...]]]  # a tuple lists a key's choices
Look = Callable[[Declared], Sights]


class Kind(Record):
    look: Look
    names: tuple[str, ...]  # the keys that ask for it
    keys: Keys
    can_hang: bool
    is_slow: bool
    as_condor: bool


_KINDS: list[Kind] = []


def kind(
    keys: Keys,
    options: Optional[Keys] = None,
    *,
    can_hang: bool = False,
    is_slow: bool = False,
    as_condor: bool = False,
) -> Callable[[Look], Look]:
    """Any of the `keys` in a table asks for it. Checks share a process, so cache what they share.

    can_hang: silence is a fault of what it looks at.
    is_slow: it gets a process of its own.
    as_condor: root looks as condor, whom a server may treat otherwise.
    """

    def register(look: Look) -> Look:
        all_keys = {**keys, **(options or {})}
        _KINDS.append(Kind(look, tuple(keys), all_keys, can_hang, is_slow, as_condor))
        return look

    return register


@cache
def all_kinds() -> list[Kind]:
    """They load only on a node that declares a check."""
    from nodecheck.probes.site import commands, files, hardware, network, space, system  # noqa: F401

    return _KINDS


def kinds_in(asked: Declared) -> list[Kind]:
    return [one for one in all_kinds() if any(name in asked for name in one.names)]
