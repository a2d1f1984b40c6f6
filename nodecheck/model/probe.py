"""How a probe is declared, and how a function asks for facts."""

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, Optional, TypeVar, Union, cast, get_args, get_origin

from nodecheck.model.facts import NoAnswer, NoFact
from nodecheck.model.record import Record, replace


class Account(Record):
    name: str
    uid: int
    gid: int
    groups: tuple[int, ...] = ()


class Target(Record):
    """One run of a probe: on what, and as whom."""

    key: str = ""
    account: Optional[Account] = None  # None: whoever runs nodecheck
    environment: Optional[dict[str, str]] = None  # None: that of nodecheck
    deadline: Optional[float] = None  # None: the probe's own

    @property
    def identity(self) -> object:
        return self.account, self.environment


class Need(Record):
    fact: type
    optional: bool


@cache
def needs_of(function: Callable[..., object]) -> dict[str, Need]:
    """The facts that a function asks for, by its annotated positional parameters."""
    code = function.__code__
    needs = {}
    for name in code.co_varnames[: code.co_argcount]:
        hint: object = function.__annotations__[name]
        optional = get_origin(hint) is Union
        while arguments := get_args(hint):
            hint = arguments[1] if get_origin(hint) is dict else arguments[0]
        needs[name] = Need(cast(type, hint), optional)
    return needs


@cache
def facts_for(function: Callable[..., object]) -> frozenset[type]:
    return frozenset(need.fact for need in needs_of(function).values()) - {Target}


def fact_of(read: Callable[..., object]) -> type:
    return cast(type, read.__annotations__["return"])


def arguments_for(function: Callable[..., object], facts: Mapping[type, Any]) -> dict[str, Any]:
    """Raises NoFact with the first needed fact that is missing."""
    arguments = {}
    for name, need in needs_of(function).items():
        arguments[name] = facts[need.fact]
        if isinstance(arguments[name], NoAnswer) and not need.optional:
            raise NoFact(arguments[name])
    return arguments


class AlreadyKnown(Exception):
    """Raised by a plan that has the fact, so that no child need look."""

    def __init__(self, fact: object) -> None:
        self.fact = fact


Planner = Callable[..., Union[Target, list[Target]]]


def _once() -> Target:
    return Target()


Function = TypeVar("Function", bound=Callable[..., Any])


class Probe(Record):
    """Declares the function that returns one type of fact. It runs in a child.

    The first line of its docstring names its subject, with `{}` for the target's key.
    """

    deadline: float = 8  # seconds, in a run of 20
    stretches: bool = True  # a longer run allows more in proportion
    plan: Planner = _once  # takes facts, does no I/O, and returns one Target or a list of them
    imports: tuple[str, ...] = ()  # loaded first: another account may not read Python's own files
    loads_drivers: bool = False  # the dynamic linker, too, must see the target's environment
    quick: bool = False  # it takes a millisecond and leaves its process as it was, so can share one
    brief: bool = False  # the same in tens of milliseconds, so it shares only where nobody waits
    read: Callable[..., Any] = _once
    fact: type = object
    needs: frozenset[type] = frozenset()

    def __call__(self, read: Function) -> Function:
        fact, needs = fact_of(read), facts_for(self.plan) | facts_for(read)
        if fact.__name__ in (other.__name__ for other in PROBES):
            raise ValueError(f"two probes give a fact named {fact.__name__}")
        PROBES[fact] = replace(self, read=read, fact=fact, needs=needs)
        return read

    @property
    def needs_no_plan(self) -> bool:
        return self.plan is _once


PROBES: dict[type, Probe] = {}
probe = Probe  # as a decorator


@cache
def facts_behind(fact: type) -> frozenset[type]:
    """The fact, and all that its probe needs."""
    needs = PROBES[fact].needs if fact in PROBES else ()
    return frozenset([fact]).union(*map(facts_behind, needs))
